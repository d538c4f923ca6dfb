/* `weir-load soak`: its command line and its files. */
#pragma once

#include "base/buf.h"

/* argv[0] is "soak". Returns the exit code, and appends to `error` any cause not yet logged. */
int soak_command(int argc, char **argv, struct buf *error);
