/* Messages that have a packet id and are not on this connection yet, and the end of a flight. */
#pragma once

#include "broker/mqtt/client.h"

/* They go before anything new. Returns whether all of them have. */
bool resend_all(struct client *client, struct pull *pull, struct batch *batch, size_t budget);
/* On resuming a session. PUBREL is a control packet, so no throttle holds it up. */
void resend_releases(struct client *client);
/* The client has a QoS 2 message: PUBREL follows, once the disk knows that too. */
void resend_release(struct client *client, struct flight *flight, uint16_t packet_id);

static inline void resend_no_more(struct session *session, struct flight *flight)
{
    if (session_journal(session))
        journal_change(session_journal(session), inflight_serial(flight), 0, STAGE_DONE);
    inflight_finish(session->inflight, session_flow(session), flight);
}
