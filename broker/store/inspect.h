/* Judging a store's file before it is used. */
#pragma once

#include "base/buf.h"

/* Reads all of it and changes none. Returns whether it can be used, or says why not. */
bool inspect_store(const char *path, struct buf *error);
