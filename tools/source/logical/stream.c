#include "tools/source/logical/stream.h"

#include "tools/source/db/postgres.h"
#include "tools/source/logical/change.h"
#include "tools/source/mode/mode.h"
#include "tools/source/quota.h"
#include "tools/source/text.h"

#include <inttypes.h>
#include <stdlib.h>

#define STATUS_INTERVAL (5 * SECOND)

struct stream {
    struct db *db;
    struct relation relation;
    lsn reached;               /* every transaction before it is in the sink */
    lsn confirmed;             /* and before this, durable */
    lsn commit;                /* of the transaction being read; 0 between two */
    uint64_t changes, skipped; /* of that transaction: read so far, and in Weir from the start */
    bool has_news;
    mono_ns status_due;
};

void stream_close(struct source *source)
{
    if (!source->stream)
        return;
    db_close(source->stream->db);
    relation_fini(&source->stream->relation);
    free(source->stream);
    source->stream = NULL;
}

static void stream_open(struct source *source)
{
    lsn cursor = lsn_parse(text_of(&source->state.marks.cursor));
    if (!slot_reaches(source, cursor)) {
        mode_reload(source, "its slot or publication no longer has the changes since the last run");
        return;
    }
    struct stream *self = source->stream = calloc(1, sizeof *self);
    if (!fault_need_memory(&source->fault, self))
        return;
    self->reached = self->confirmed = cursor;
    db_ask(source->db, "SELECT to_regclass(%v)::oid", source->shape.table);
    self->relation.oid = db_number(source->db, 0);
    struct slot_name slot = slot_name(source);
    const char *publication = source->config->publication ? source->config->publication : slot.text;
    struct buf name = {0}, literal = {0};
    text_append_quoted(&name, bytes_str(publication), '"');
    text_append_quoted(&literal, buf_bytes(&name), '\'');
    self->db = postgres_open(source->config, true, &source->fault);
    if (self->db)
        db_ask(self->db,
               "START_REPLICATION SLOT %n LOGICAL %s (proto_version '1', publication_names %s)",
               slot.text, lsn_format(cursor).text, text_of(&literal));
    buf_fini(&name);
    buf_fini(&literal);
}

static lsn take_lsn(struct wire_reader *in)
{
    uint64_t high = wire_take_uint(in, 4);
    return high << 32 | wire_take_uint(in, 4);
}

static void put_lsn(uint8_t *at, lsn place)
{
    wire_put_uint(wire_put_uint(at, place >> 32, 4), (uint32_t)place, 4);
}

/* A Standby Status Update: places written, flushed and applied, a clock, and a plea for a reply. */
static void send_status(struct source *source, bool wants_reply)
{
    struct stream *self = source->stream;
    uint8_t message[1 + 4 * 8 + 1] = {'r', [33] = wants_reply};
    put_lsn(message + 1, self->reached);
    put_lsn(message + 9, self->confirmed);
    put_lsn(message + 17, self->confirmed);
    PGconn *connection = postgres_connection(self->db);
    if (PQputCopyData(connection, (const char *)message, sizeof message) != 1 ||
        PQflush(connection))
        postgres_fail(self->db);
    self->status_due = clock_now() + STATUS_INTERVAL;
}

static void save(struct source *source)
{
    struct stream *self = source->stream;
    if (!sink_commit(source))
        return;
    self->has_news = false;
    self->confirmed = self->reached;
    send_status(source, false);
}

static void reach(struct source *source, lsn place)
{
    source->stream->reached = max_u64(source->stream->reached, place);
    text_set(&source->state.marks.cursor, bytes_str(lsn_format(source->stream->reached).text));
}

static void on_begin(struct source *source, struct wire_reader *in)
{
    struct stream *self = source->stream;
    struct marks *marks = &source->state.marks;
    self->commit = take_lsn(in);
    self->changes = 0;
    bool is_resumed = lsn_parse(text_of(&marks->next)) == self->commit;
    self->skipped = is_resumed ? strtoull(text_of(&marks->after), NULL, 10) : 0;
}

static void on_commit(struct source *source, struct wire_reader *in)
{
    wire_take(in, 1 + 8); /* flags, and the commit's own place */
    source->stream->commit = 0;
    reach(source, take_lsn(in));
    buf_clear(&source->state.marks.next);
    buf_clear(&source->state.marks.after);
    /* Sent now, the batch leaves room for the next transaction to go in one piece. */
    if (sink_batch_bytes(source) >= source->errand->weir->batch_size / 2)
        save(source);
}

static void on_change(struct source *source, uint8_t type, struct wire_reader *in)
{
    struct stream *self = source->stream;
    struct marks *marks = &source->state.marks;
    if (!change_concerns(&self->relation, type, in) || ++self->changes <= self->skipped ||
        !(quota_left(source) || quota_pause(source)))
        return;
    if (!change_apply(source, &self->relation, type, in)) {
        mode_reload(source, "an update builds on a row that Weir does not have");
        return;
    }
    sink_count(source);
    self->has_news = true;
    text_set(&marks->next, bytes_str(lsn_format(self->commit).text));
    buf_clear(&marks->after);
    buf_printf(&marks->after, "%" PRIu64, self->changes);
    if (!in->reason)
        sink_send_if_full(source);
}

/* The server describes a table before its first change, and again after it may have been altered.
 */
static void on_relation(struct source *source, struct wire_reader *in)
{
    bool has_columns = change_describe(source, &source->stream->relation, in);
    struct shape now = {0};
    if (shape_read(&now, source->db, source->config) &&
        (!has_columns || strcmp(now.fingerprint, source->shape.fingerprint)))
        mode_reload(source, "its columns have changed");
    shape_fini(&now);
}

static void on_keepalive(struct source *source, struct wire_reader *in)
{
    lsn sent = take_lsn(in);
    wire_take(in, 8); /* the server's clock */
    bool wants_reply = wire_take_u8(in);
    if (source->stream->commit) {
        send_status(source, false);
        return;
    }
    /* Following these lets the server free its log while only other tables change. */
    reach(source, sent);
    if (wants_reply)
        save(source);
    else
        send_status(source, false);
}

static void on_message(struct source *source, struct bytes message)
{
    struct wire_reader in = {.rest = message};
    uint8_t type = wire_take_u8(&in);
    if (type == 'w') {
        wire_take(&in, 3 * 8); /* two places and a clock */
        type = wire_take_u8(&in);
    }
    if (type == 'k')
        on_keepalive(source, &in);
    else if (type == 'B')
        on_begin(source, &in);
    else if (type == 'C')
        on_commit(source, &in);
    else if (type == 'R')
        on_relation(source, &in);
    else if (type && strchr("IUDT", type))
        on_change(source, type, &in);
    if (in.reason)
        fault_set(&source->fault, FAULT_OUTAGE, "PostgreSQL sent a malformed '%c' message", type);
}

/* False if no whole message has come. */
static bool receive(struct source *source)
{
    struct db *db = source->stream->db;
    PGconn *connection = postgres_connection(db);
    char *data = NULL;
    int len = PQgetCopyData(connection, &data, true);
    if (!len)
        len = PQconsumeInput(connection) ? PQgetCopyData(connection, &data, true) : -2;
    if (len == -1) {
        PQclear(PQgetResult(connection));
        if (!*PQerrorMessage(connection))
            fault_set(&source->fault, FAULT_OUTAGE, "PostgreSQL ended the stream");
    }
    if (len < 0)
        postgres_fail(db);
    if (len > 0)
        on_message(source, bytes_of(data, len));
    PQfreemem(data);
    return len > 0;
}

static bool is_following(const struct source *source)
{
    return source_is_well(source) && source->state.phase == PHASE_FOLLOW;
}

void stream_follow(struct source *source, lsn until, mono_ns deadline)
{
    if (!source->stream)
        stream_open(source);
    if (!is_following(source))
        return;
    struct stream *self = source->stream;
    sink_tally(source, TALLY_INGESTED);
    while (is_following(source)) {
        mono_ns now = clock_now();
        /* A transaction that commits at `until` or later is left unread, past its first message. */
        if (self->commit ? self->commit >= until : self->reached >= until || now >= deadline)
            break;
        if (now >= self->status_due)
            send_status(source, true);
        if (receive(source))
            continue;
        if (self->has_news && !self->commit) {
            save(source);
            continue;
        }
        mono_ns wake = self->commit ? self->status_due : min_u64(deadline, self->status_due);
        source_wait(source, PQsocket(postgres_connection(self->db)), wake - min_u64(wake, now));
    }
    if (is_following(source) && (self->has_news || self->reached > self->confirmed))
        save(source);
}
