/* From a session's queue to PUBLISH packets. */
#pragma once

#include "broker/mqtt/client.h"

/* Appends what the throttlers and the client's window allow, up to about `budget` bytes. */
void outbound_fill(struct client *client, struct batch *batch, size_t budget);
/* On resuming a session. PUBREL is a control packet, so it waits for nothing. */
void outbound_resend_releases(struct client *client);

/* The client has a QoS 2 message: PUBREL follows, once the disk knows that too. */
void outbound_release(struct client *client, struct flight *flight, uint16_t packet_id);

static inline void outbound_finish(struct session *session, struct flight *flight)
{
    if (session_journal(session))
        journal_change(session_journal(session), inflight_serial(flight), 0, STAGE_DONE);
    inflight_finish(session->inflight, session_flow(session), flight);
}
