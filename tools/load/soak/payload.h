/*
 * A payload is JSON, so that it can be a table's row. Its size and padding follow from its topic
 * and number, so a subscriber can check every byte.
 *
 *     {"n":             17,"due":       250000,"p":"rstuvw"}
 */
#pragma once

#include "base/buf.h"
#include "tools/load/soak/scenario.h"

enum { PAYLOAD_MIN_BYTES = 48 };

struct payload {
    uint64_t topic, number; /* each topic counts its messages from 0 */
    uint64_t due_us;        /* when it was meant to be sent, from the start of publishing */
};

void payload_write(struct buf *out, const struct publisher_group *plan, struct payload payload);
/* Given the topic, fills in the rest. False unless payload_write() gives just these bytes. */
bool payload_read(struct bytes in, const struct publisher_group *plan, struct payload *payload,
                  struct buf *scratch);
/* The number that these digits spell, with any spaces before them; UNLIMITED for other text. */
uint64_t payload_number(struct bytes digits);
