#include "broker/api/describe.h"

#include "broker/api/reply.h"
#include "broker/session/pressure.h"
#include "broker/session/tuning.h"

struct measured describe_client(struct buf *out, struct session *session)
{
    struct flow *flow = session_flow(session);
    struct measured measured;
    flow_measure(flow, &measured.queued_bytes, &measured.oldest_ns);
    reply_bytes(out, "id", session_id(session));
    reply_flag(out, "connected", session->attachment);
    reply_text(out, "user", session->identity.user);
    reply_text(out, "policy", session->tally->policy->name);
    reply_flag(out, "overridden", tuning_override(session_hub(session), session_id(session)));
    reply_json(out, "throttle", policy_throttle_to_json(tuning_terms(session).throttle));
    reply_text(out, "waiting_on", pressure_waiting_on(session));
    reply_number(out, "queued", flow->queued);
    reply_number(out, "queued_bytes", measured.queued_bytes);
    reply_number(out, "oldest_ms", measured.oldest_ns / MILLISECOND);
    reply_number(out, "in_flight", flow->in_flight);
    describe_counters(out, &flow->counters);
    reply_number(out, "sent_bytes", session->sent_bytes);
    return measured;
}

void describe_counters(struct buf *out, const struct flow_counters *counters)
{
    reply_number(out, "matched", counters->matched);
    reply_number(out, "sent", counters->sent);
    reply_number(out, "conflated", counters->conflated);
    reply_number(out, "expired", counters->expired);
    reply_number(out, "dropped", counters->dropped);
}

void describe_patch(struct buf *out, const char *key, const struct policy_patch *patch)
{
    if (!patch) {
        reply_null(out, key);
        return;
    }
    reply_open(out, key, '{');
    if (patch->throttle)
        reply_json(out, "throttle", policy_throttle_to_json(patch->throttle));
    if (patch->conflate)
        reply_json(out, "conflate", policy_conflate_to_json(patch->conflate));
    if (patch->queue)
        reply_json(out, "queue", policy_queue_to_json(patch->queue));
    reply_close(out, '}');
}

void describe_page(struct buf *out, uint64_t total, uint64_t offset, uint64_t limit)
{
    reply_number(out, "total", total);
    reply_number(out, "offset", offset);
    reply_number(out, "limit", limit);
}
