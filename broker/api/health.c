/* GET /healthz */
#include "broker/api/calls.h"
#include "broker/api/reply.h"

/* A commit that takes this long is not merely large: the disk has stopped answering. */
#define STALL_TIME (5 * SECOND)

void health_get(struct http_request *request)
{
    const struct store *store = api_hub(request)->keeper.store;
    struct store_status status = store_status(store);
    const char *trouble = status.fault                      ? "store_failed"
                          : status.waiting_ns >= STALL_TIME ? "store_stalled"
                                                            : NULL;
    struct buf out = {0};
    reply_open(&out, NULL, '{');
    reply_text(&out, "status", trouble ? trouble : "ok");
    if (trouble) {
        reply_open(&out, "error", '{');
        reply_text(&out, "code", trouble);
        reply_text(&out, "message", status.fault ? status.fault : "the disk is not answering");
        reply_close(&out, '}');
    }
    reply_open(&out, "store", '{');
    reply_text(&out, "fault", status.fault);
    reply_number(&out, "waiting_ms", status.waiting_ns / MILLISECOND);
    reply_number(&out, "file_bytes", status.file_bytes);
    reply_number(&out, "backlog_bytes", status.backlog_bytes);
    reply_close(&out, '}');
    buf_append(&out, BYTES("}\n"));
    http_respond(request, trouble ? 503 : 200, HTTP_JSON, &out);
}
