/*
 * Each persistent session's index of the stored messages that it is owed, in order of serial. It
 * is kept in pages, so reading one backlog never touches another's.
 *
 * A group carries all of its backlog work in one record. What is added and finished within that
 * record, as it is for a subscriber that keeps up, is never written.
 *
 *     backlog_batch | bodies (pack_bytes) | backlog_update, entries, changes | backlog_update ...
 */
#pragma once

#include "broker/store/view.h"

/* An entry only ever moves down this list. */
enum backlog_stage { STAGE_WAITING, STAGE_SENT, STAGE_RELEASED, STAGE_DONE };

struct backlog_entry {
    uint64_t serial;
    uint32_t size; /* that the queue is charged */
    uint32_t subscription_id;
    uint32_t share;
    uint16_t packet_id; /* once sent */
    uint8_t stage;
    uint8_t flags;
};

/* The two lowest bits of `flags` are the QoS of the delivery. */
enum {
    BACKLOG_QOS = 3,
    BACKLOG_KEEPS_RETAIN = 4,
    BACKLOG_HAS_MANY_IDS = 8,
    BACKLOG_IS_URGENT = 16,
    BACKLOG_MAY_EXPIRE = 32,
};

struct backlog_change {
    uint64_t serial;
    uint32_t packet_id;
    uint32_t stage;
};

struct backlog_batch {
    uint64_t first_serial, message_count; /* the new messages, which alone new entries may name */
};

struct backlog_update {
    uint64_t session;
    uint32_t entry_count, change_count;
    uint64_t is_ended; /* if not 0, the whole backlog goes */
};

struct backlog_totals {
    uint64_t last_serial;
    uint64_t bytes; /* of messages, each counted once, and of entries */
};

void backlog_apply(struct view *view, struct bytes record);
struct backlog_totals backlog_totals(struct view *view);

/* Returns false to stop. */
typedef bool backlog_visitor(void *context, const struct backlog_entry *entry);
/* Visits a session's entries from serial `first` to `last`, or the other way. */
void backlog_scan(struct view *view, uint64_t session, uint64_t first, uint64_t last,
                  bool is_backwards, backlog_visitor *visit, void *context);
