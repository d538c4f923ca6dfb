/* What a process on this machine has used. */
#pragma once

#include "base/check.h"

#include <sys/types.h>

struct usage {
    uint64_t cpu_ns; /* user and system time of all its threads, ended ones too */
    uint64_t resident_bytes, peak_resident_bytes;
    uint64_t anonymous_bytes; /* resident, but for mapped files */
};

/* Returns false if there is no such process. */
bool usage_read(struct usage *usage, pid_t pid);
