/* Calls that change what is stored. They are answered once the change is on disk. */
#pragma once

#include "broker/api/api.h"

/* Before a change: returns false, having answered 507, while the store cannot write. */
bool durable_is_possible(struct http_request *request);
/* After it: calls `answer` once all that is written so far is on disk, or answers 503. */
void durable_answer(struct http_request *request, void (*answer)(struct http_request *request));
/* reply_send(), once everything written so far is on disk. */
void durable_send(struct http_request *request, struct buf *out);
