#include "broker/http/websocket.h"

#include "tests/support/websocket.h"

#include <criterion/criterion.h>

struct outcome {
    struct bytes payload;
    const char *end;
    struct bytes reply;
};

static struct bytes wrapped(struct conn_framing *framing, struct bytes payload, bool is_last)
{
    struct batch batch = {.start = CONN_HEADROOM};
    buf_append(&batch.bytes, bytes_str(text_repeat("?", CONN_HEADROOM)));
    buf_append(&batch.bytes, payload);
    framing->wrap(framing, &batch, is_last);
    return bytes_skip(scratch_take(&batch.bytes), batch.start);
}

/* Feeds `wire` to a new framing, `step` bytes at a time. */
static struct outcome feed(struct bytes wire, size_t step)
{
    struct conn_framing *framing = websocket_new(&(struct conn){.state = CONN_CLOSED});
    struct outcome outcome = {0};
    struct buf payload = {0};
    uint8_t *data = (uint8_t *)scratch_copy(wire);
    for (size_t at = 0; at < wire.len && !outcome.end; at += step) {
        size_t len =
            framing->unwrap(framing, data + at, min_u64(step, wire.len - at), &outcome.end);
        buf_append(&payload, bytes_of(data + at, len));
    }
    outcome.payload = scratch_take(&payload);
    outcome.reply = wrapped(framing, BYTES(""), outcome.end);
    framing->free(framing);
    return outcome;
}

static struct bytes join(struct bytes a, struct bytes b)
{
    struct buf both = {0};
    buf_append(&both, a);
    buf_append(&both, b);
    return scratch_take(&both);
}

Test(websocket, frames_are_a_stream_however_they_are_cut)
{
    struct bytes wire = BYTES(""), all = BYTES("");
    const size_t sizes[] = {0, 1, 2, 3, 15, 16, 17, 125, 126, 0, 65535, 65536, 5};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        uint8_t *data = scratch_alloc(sizes[i] + 1);
        for (size_t j = 0; j < sizes[i]; j++)
            data[j] = (uint8_t)(j * 7 + i);
        const uint8_t kinds[] = {FRAME_BINARY, FRAME_BINARY_START, FRAME_MIDDLE, FRAME_END};
        wire = join(wire, frame_bytes(kinds[i % 4], bytes_of(data, sizes[i])));
        wire = join(wire, frame_bytes(i % 2 ? FRAME_PONG : FRAME_PING, bytes_str(textf("%zu", i))));
        all = join(all, bytes_of(data, sizes[i]));
    }
    for (size_t step = 1; step < 2 * wire.len; step += 1 + step / 2) {
        struct outcome outcome = feed(wire, step);
        cr_assert_null(outcome.end, "%zu at a time: %s", step, outcome.end);
        cr_assert(bytes_equal(outcome.payload, all), "%zu at a time", step);
        cr_assert(bytes_equal(outcome.reply, hex("8a 02 '12'")), "only the last ping is answered");
    }
}

Test(websocket, what_ends_a_connection_is_told_in_the_close_code)
{
    const struct {
        const char *wire, *code;
    } cases[] = {
        {"88 80 00000000", "03e8"},
        {"88 85 00000000 03e9 'bye'", "03e9"},
        {"88 81 00000000 03", "03ea"},               /* half a code */
        {"88 82 00000000 03ed", "03ea"},             /* one that is never sent */
        {"88 83 00000000 03e8 ff", "03ef"},          /* a reason that is not text */
        {"81 81 00000000 'a'", "03eb"},              /* text */
        {"82 01 'a'", "03ea"},                       /* not masked */
        {"c2 81 00000000 'a'", "03ea"},              /* a reserved bit */
        {"83 80 00000000", "03ea"},                  /* a reserved opcode */
        {"80 80 00000000", "03ea"},                  /* continues nothing */
        {"02 80 00000000 82 80 00000000", "03ea"},   /* starts inside a message */
        {"09 80 00000000", "03ea"},                  /* a ping in pieces */
        {"89 fe 007e 00000000", "03ea"},             /* a long ping */
        {"82 ff 8000000000000000 00000000", "03ea"}, /* a negative length */
    };
    struct bytes data = frame_bytes(FRAME_BINARY, BYTES("data"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t step = 1; step < 100; step += 98) {
            struct outcome outcome = feed(join(join(data, hex(cases[i].wire)), data), step);
            cr_assert(bytes_equal(outcome.payload, BYTES("data")), "%s", cases[i].wire);
            cr_assert(bytes_equal(outcome.reply, hex(textf("88 02 %s", cases[i].code))), "%s",
                      cases[i].wire);
        }
    }
}

Test(websocket, a_batch_is_one_frame_and_its_loans_are_not_copied)
{
    struct conn_framing *framing = websocket_new(NULL);
    const struct {
        size_t size;
        const char *header;
    } cases[] = {{0, ""}, {125, "82 7d"}, {126, "82 7e 007e"}, {65536, "82 7f 0000000000010000"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bytes payload = bytes_str(text_repeat("x", cases[i].size));
        cr_assert(
            bytes_equal(wrapped(framing, payload, false), join(hex(cases[i].header), payload)));
    }

    struct batch_loan loan;
    struct batch batch = {.start = CONN_HEADROOM, .loans = &loan, .loan_capacity = 1};
    buf_append(&batch.bytes, bytes_str(text_repeat("?", CONN_HEADROOM)));
    const struct bytes lent = BYTES("lent");
    batch_borrow(&batch, lent, NULL, free);
    framing->wrap(framing, &batch, false);
    struct iovec pieces[BATCH_MAX_PIECES];
    cr_assert_eq(batch_pieces(&batch, pieces), 2);
    cr_assert(bytes_equal(bytes_of(pieces[0].iov_base, pieces[0].iov_len), hex("82 04")));
    cr_assert_eq(pieces[1].iov_base, lent.data);
    buf_fini(&batch.bytes);
    framing->free(framing);
}
