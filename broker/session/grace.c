#include "broker/session/grace.h"

#include "broker/flow/ledger.h"

#include <stdlib.h>

/* Never above `old`, so that setting the same limits again gains a client nothing. */
static uint64_t ease(uint64_t wanted, uint64_t old, uint64_t backlog)
{
    return old <= wanted ? wanted : wanted + min_u64(old - wanted, backlog);
}

/* Leaves `wanted` in force. Returns whether it is too tight for now, and if so what will do. */
static bool needs_easing(struct session *session, const struct queue_policy *wanted,
                         struct queue_policy *eased)
{
    struct flow *flow = session_flow(session);
    const struct queue_policy *old = flow->limits;
    flow->limits = wanted;
    if (wanted->overflow != OVERFLOW_DISCONNECT ||
        !ledger_is_above(flow, grace_is_running(session) ? wanted->low_mark : 100))
        return false;
    uint64_t stored = max_u64(flow->stored_bytes, flow_is_online(flow) ? 0 : flow->bytes);
    *eased = *wanted;
    eased->max_bytes = ease(wanted->max_bytes, old->max_bytes, flow->bytes);
    eased->max_messages = ease(wanted->max_messages, old->max_messages, ledger_messages(flow));
    eased->max_stored_bytes = ease(wanted->max_stored_bytes, old->max_stored_bytes, stored);
    return eased->max_bytes > wanted->max_bytes || eased->max_messages > wanted->max_messages ||
           eased->max_stored_bytes > wanted->max_stored_bytes;
}

static bool begin(struct session *session)
{
    if (!session_extras(session) || !(session->extras->grace = malloc(sizeof(struct queue_policy))))
        return false;
    session_log(
        session, LOG_LEVEL_WARNING, "queue_over_new_limit",
        "its queue of %u messages is over its new limit, which for now bounds only what is added",
        session_flow(session)->queued);
    return true;
}

void grace_set_limits(struct session *session, const struct queue_policy *wanted)
{
    struct queue_policy eased;
    if (needs_easing(session, wanted, &eased) && (grace_is_running(session) || begin(session))) {
        *session->extras->grace = eased;
        wanted = session->extras->grace;
    } else if (grace_is_running(session)) {
        free(session->extras->grace);
        session->extras->grace = NULL;
    }
    flow_set_limits(session_flow(session), wanted);
}

void grace_after_restart(struct session *session)
{
    static const struct queue_policy forgotten = {
        .max_bytes = UNLIMITED, .max_messages = UNLIMITED, .max_stored_bytes = UNLIMITED};
    const struct queue_policy *wanted = session_flow(session)->limits;
    session_flow(session)->limits = &forgotten;
    grace_set_limits(session, wanted);
}
