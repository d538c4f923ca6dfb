#include "broker/session/receipts.h"

#include "broker/session/saved.h"

size_t receipts_count(const struct session *session)
{
    return session->extras && session->extras->receipts ? session->extras->receipts->count : 0;
}

bool receipts_have(const struct session *session, uint16_t packet_id)
{
    return receipts_count(session) &&
           session->extras->receipts->ids[packet_id / 64] >> packet_id % 64 & 1;
}

bool receipts_add(struct session *session, uint16_t packet_id)
{
    struct session_extras *extras = session_extras(session);
    if (!extras || (!extras->receipts && !(extras->receipts = calloc(1, sizeof *extras->receipts))))
        return false;
    extras->receipts->count += !receipts_have(session, packet_id);
    extras->receipts->ids[packet_id / 64] |= UINT64_C(1) << packet_id % 64;
    saved_receipt(session, packet_id, true);
    return true;
}

bool receipts_remove(struct session *session, uint16_t packet_id)
{
    if (!receipts_have(session, packet_id))
        return false;
    struct receipts *receipts = session->extras->receipts;
    receipts->ids[packet_id / 64] &= ~(UINT64_C(1) << packet_id % 64);
    saved_receipt(session, packet_id, false);
    if (!--receipts->count) {
        free(receipts);
        session->extras->receipts = NULL;
    }
    return true;
}
