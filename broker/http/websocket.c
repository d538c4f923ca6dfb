/*
 * wslay reads and writes the frame headers. Payloads do not pass through it: it would copy them
 * through a 4 KiB buffer in each connection, and unmask them a byte at a time. So a wslay context
 * lives for one header only.
 */
#include "broker/http/websocket.h"

#include "base/utf8.h"
#include "broker/net/listener.h"

#include <stdlib.h>
#include <wslay/wslay.h>

enum { MASK_SIZE = 4, MAX_HEADER_SIZE = 10 + MASK_SIZE };
enum { FINAL = 0x80, MASKED = 0x80 }; /* in a header's first byte, and in its second */

/* What its handshake said, for a reload to judge again. */
struct admission {
    struct list link;
    struct websocket *websocket;
    struct visit visit;
    uint8_t text[];
};

struct websocket {
    struct conn_framing framing;
    struct conn *conn;
    struct admission *admission;
    uint64_t left;            /* of the payload of the frame being read */
    struct buf control, pong; /* a control frame's payload so far, and that of the newest ping */
    uint16_t close_code;      /* set once input has ended */
    uint8_t header[MAX_HEADER_SIZE + 1], header_len;
    uint8_t mask[MASK_SIZE]; /* turned so that it starts at the next byte */
    uint8_t opcode;
    bool is_in_message, owes_pong;
};

static struct websocket *websocket_of(struct conn_framing *framing)
{
    return CONTAINER_OF(framing, struct websocket, framing);
}

static const char *end_with(struct websocket *self, uint16_t code, const char *why)
{
    self->close_code = code;
    return why;
}

/* `to` may overlap `from`, if it starts no later. */
static void unmask(struct websocket *self, uint8_t *to, const uint8_t *from, size_t len)
{
    typedef uint32_t block __attribute__((vector_size(16)));
    uint32_t word;
    memcpy(&word, self->mask, MASK_SIZE);
    size_t i = 0;
    for (block data; i + sizeof data <= len; i += sizeof data) {
        memcpy(&data, from + i, sizeof data);
        data ^= word;
        memcpy(to + i, &data, sizeof data);
    }
    for (; i < len; i++)
        to[i] = from[i] ^ self->mask[i % MASK_SIZE];
    const uint32_t twice[] = {word, word};
    memcpy(self->mask, (const uint8_t *)twice + len % MASK_SIZE, MASK_SIZE);
}

/* How long the header is, as far as what has come of it can tell. */
static size_t header_size(const struct websocket *self)
{
    if (self->header_len < 2)
        return 2;
    uint8_t length = self->header[1] & ~MASKED,
            mask_size = self->header[1] & MASKED ? MASK_SIZE : 0;
    return (length == 127 ? 10 : length == 126 ? 4 : 2) + mask_size;
}

/* wslay reports a frame only with some of its payload, so it is given one spare byte. */
static ssize_t give_header(uint8_t *room, size_t len, int flags, void *context)
{
    (void)len, (void)flags;
    const struct websocket *self = context;
    return bytes_copy(room, bytes_of(self->header, self->header_len + 1u)) - room;
}

/* Returns a wslay_error if it is negative. */
static ssize_t read_header(struct websocket *self, struct wslay_frame_iocb *frame)
{
    /* A short binary frame, as browsers send for each packet, costs less than a context does. */
    if (self->header[0] == (FINAL | WSLAY_BINARY_FRAME) && self->header[1] >= MASKED &&
        self->header[1] < (MASKED | 126)) {
        *frame = (struct wslay_frame_iocb){.fin = 1,
                                           .opcode = WSLAY_BINARY_FRAME,
                                           .mask = 1,
                                           .payload_length = self->header[1] - MASKED};
        return 0;
    }
    wslay_frame_context_ptr wslay;
    if (wslay_frame_context_init(&wslay, &(struct wslay_frame_callbacks){NULL, give_header, NULL},
                                 self))
        return WSLAY_ERR_NOMEM;
    ssize_t result = wslay_frame_recv(wslay, frame);
    wslay_frame_context_free(wslay);
    return result;
}

static const char *start_frame(struct websocket *self)
{
    struct wslay_frame_iocb frame;
    ssize_t result = read_header(self, &frame);
    if (result == WSLAY_ERR_NOMEM)
        return end_with(self, WSLAY_CODE_INTERNAL_SERVER_ERROR, "out of memory");
    bool is_valid = result >= 0 && frame.mask && !frame.rsv;
    if (is_valid && frame.opcode == WSLAY_TEXT_FRAME)
        return end_with(self, WSLAY_CODE_UNSUPPORTED_DATA, "it sent a WebSocket text frame");
    uint8_t data_opcode = self->is_in_message ? WSLAY_CONTINUATION_FRAME : WSLAY_BINARY_FRAME;
    if (!is_valid || (frame.opcode != data_opcode && frame.opcode != WSLAY_PING &&
                      frame.opcode != WSLAY_PONG && frame.opcode != WSLAY_CONNECTION_CLOSE))
        return end_with(self, WSLAY_CODE_PROTOCOL_ERROR, "it sent a malformed WebSocket frame");

    if (frame.opcode == data_opcode)
        self->is_in_message = !frame.fin;
    self->opcode = frame.opcode;
    self->left = frame.payload_length;
    memcpy(self->mask, self->header + self->header_len - MASK_SIZE, MASK_SIZE);
    self->header_len = 0;
    return NULL;
}

/* The code that answers a close frame: the peer's own, if a peer may send that one. */
static uint16_t answer_to_close(struct bytes payload)
{
    if (!payload.len)
        return WSLAY_CODE_NORMAL_CLOSURE;
    uint16_t code = payload.len < 2 ? 0 : (uint16_t)(payload.data[0] << 8 | payload.data[1]);
    if (!(code >= 1000 && code <= 1003) && !(code >= 1007 && code <= 1014) &&
        !(code >= 3000 && code <= 4999))
        return WSLAY_CODE_PROTOCOL_ERROR;
    return utf8_is_text(bytes_skip(payload, 2)) ? code : WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA;
}

static const char *finish_control_frame(struct websocket *self)
{
    if (self->control.failed)
        return end_with(self, WSLAY_CODE_INTERNAL_SERVER_ERROR, "out of memory");
    if (self->opcode == WSLAY_CONNECTION_CLOSE)
        return end_with(self, answer_to_close(buf_bytes(&self->control)),
                        "it closed the WebSocket");
    if (self->opcode == WSLAY_PING) { /* only the newest needs an answer (5.5.3) */
        buf_fini(&self->pong);
        self->pong = self->control;
        self->control = (struct buf){0};
        self->owes_pong = true;
        conn_mark(self->conn);
    }
    buf_fini(&self->control);
    return NULL;
}

static size_t unwrap(struct conn_framing *framing, uint8_t *data, size_t len, const char **end)
{
    struct websocket *self = websocket_of(framing);
    size_t kept = 0;
    for (size_t at = 0; at < len && !self->close_code;) {
        if (!self->left) {
            while (at < len && self->header_len < header_size(self))
                self->header[self->header_len++] = data[at++];
            if (self->header_len < header_size(self) || (*end = start_frame(self)))
                break;
        }
        size_t count = min_u64(self->left, len - at);
        unmask(self, data + kept, data + at, count);
        at += count;
        self->left -= count;
        if (!wslay_is_ctrl_frame(self->opcode)) {
            kept += count;
            continue;
        }
        if (count)
            buf_append(&self->control, bytes_of(data + kept, count));
        if (!self->left)
            *end = finish_control_frame(self);
    }
    return kept;
}

struct header {
    uint8_t bytes[MAX_HEADER_SIZE];
    size_t len;
};

static ssize_t take_header(const uint8_t *data, size_t len, int flags, void *context)
{
    (void)flags;
    struct header *header = context;
    memcpy(header->bytes, data, header->len = len);
    return (ssize_t)len;
}

/* If memory runs out, the header is empty and the batch has failed. */
static struct header make_header(struct batch *batch, uint8_t opcode, size_t payload_size)
{
    struct header header = {0};
    wslay_frame_context_ptr wslay;
    if (wslay_frame_context_init(&wslay, &(struct wslay_frame_callbacks){take_header, NULL, NULL},
                                 &header)) {
        batch->bytes.failed = true;
        return header;
    }
    wslay_frame_send(wslay, &(struct wslay_frame_iocb){
                                .fin = 1, .opcode = opcode, .payload_length = payload_size});
    wslay_frame_context_free(wslay);
    return header;
}

static void append_control_frame(struct batch *batch, uint8_t opcode, struct bytes payload)
{
    struct header header = make_header(batch, opcode, payload.len);
    buf_append(&batch->bytes, bytes_of(header.bytes, header.len));
    buf_append(&batch->bytes, payload);
}

static void wrap(struct conn_framing *framing, struct batch *batch, bool is_last)
{
    struct websocket *self = websocket_of(framing);
    if (batch_size(batch)) {
        struct header header = make_header(batch, WSLAY_BINARY_FRAME, batch_size(batch));
        ASSERT(batch->start >= header.len);
        batch->start -= header.len;
        memcpy(batch->bytes.data + batch->start, header.bytes, header.len);
    }
    if (self->owes_pong) {
        append_control_frame(batch, WSLAY_PONG, buf_bytes(&self->pong));
        buf_fini(&self->pong);
        self->owes_pong = false;
    }
    if (is_last) {
        uint16_t code = self->close_code ? self->close_code : WSLAY_CODE_NORMAL_CLOSURE;
        uint8_t payload[] = {code >> 8, code & 0xff};
        append_control_frame(batch, WSLAY_CONNECTION_CLOSE, bytes_of(payload, sizeof payload));
    }
}

static void websocket_free(struct conn_framing *framing)
{
    struct websocket *self = websocket_of(framing);
    buf_fini(&self->control);
    buf_fini(&self->pong);
    if (self->admission)
        list_remove(&self->admission->link);
    free(self->admission);
    free(self);
}

struct conn_framing *websocket_new(struct conn *conn)
{
    struct websocket *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (struct websocket){.framing = {unwrap, wrap, websocket_free}, .conn = conn};
    return &self->framing;
}

bool websocket_enlist(struct conn_framing *framing, struct list *all, struct visit visit)
{
    struct bytes origin = bytes_str(visit.origin);
    struct admission *admission = calloc(1, sizeof *admission + visit.host.len + origin.len + 1);
    if (!admission)
        return false;
    uint8_t *origin_copy = bytes_copy(admission->text, visit.host);
    bytes_copy(origin_copy, origin);
    visit.host.data = admission->text;
    visit.origin = visit.origin ? (const char *)origin_copy : NULL;
    admission->visit = visit;
    admission->websocket = websocket_of(framing);
    admission->websocket->admission = admission;
    list_append(all, &admission->link);
    return true;
}

void websocket_review(struct list *all)
{
    LIST_EACH (admission, all, struct admission, link) {
        struct websocket *self = admission->websocket;
        if (conn_is_open(self->conn) &&
            !origin_allows_visit(self->conn->listener->config, admission->visit))
            conn_close_because(self->conn, end_with(self, WSLAY_CODE_POLICY_VIOLATION,
                                                    "its Origin or Host is no longer allowed"));
    }
}
