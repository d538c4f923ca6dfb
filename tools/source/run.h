/* A source's life: runs, rests between them, and retries. */
#pragma once

#include "tools/source/source.h"

/* Runs once, or until told to stop. False if the one run failed, or if the source was refused. */
bool run_source(struct source *source);
