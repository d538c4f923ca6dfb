/*
 * Why a run ended early. The first fault sticks, and every call to the database or to Weir does
 * nothing after it, so a sequence of steps needs one check, at its end.
 */
#pragma once

#include "base/buf.h"

enum fault_kind {
    FAULT_NONE,
    FAULT_OUTAGE,  /* trying again may help */
    FAULT_REFUSED, /* somebody has to change the config or the database */
    FAULT_QUOTA,
    FAULT_STOPPED,
};

struct fault {
    enum fault_kind kind;
    char message[768];
};

/* Always returns false. */
bool fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Notes a failed allocation, unless `has_memory`. Returns whether there is still no fault. */
bool fault_need_memory(struct fault *fault, bool has_memory);
/* Overwrites each occurrence of `secret` in the message. */
void fault_hide(struct fault *fault, struct bytes secret);
