/* Ways to make an access_answer. */
#pragma once

#include "broker/access/access.h"

static inline struct access_answer answer_wrong(const char *why)
{
    return (struct access_answer){.verdict = ACCESS_BAD_CREDENTIALS, .why = why};
}

static inline struct access_answer answer_no_memory(void)
{
    return (struct access_answer){.verdict = ACCESS_BUSY, .why = "out of memory"};
}

/* Takes the identity's strings. One that its proof needs is NULL only if memory ran out. */
static inline struct access_answer answer_granted(struct identity identity)
{
    if (identity.proof == PROOF_NONE || (identity.user && identity.evidence))
        return (struct access_answer){.verdict = ACCESS_GRANTED, .identity = identity};
    identity_fini(&identity);
    return answer_no_memory();
}
