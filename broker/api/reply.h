/*
 * Writing a JSON answer straight into a buffer. `key` is a literal that needs no escaping, or NULL
 * in an array and at the top. Commas look after themselves.
 */
#pragma once

#include "broker/http/http.h"

struct json_object;

/* Starts a value that the caller then appends. */
void reply_key(struct buf *out, const char *key);
/* `bracket` is one of { [ and then one of } ]. */
void reply_open(struct buf *out, const char *key, char bracket);
void reply_close(struct buf *out, char bracket);

void reply_null(struct buf *out, const char *key);
void reply_flag(struct buf *out, const char *key, bool value);
/* UNLIMITED is written as null, and so is a NULL text. */
void reply_number(struct buf *out, const char *key, uint64_t value);
void reply_text(struct buf *out, const char *key, const char *value);
void reply_bytes(struct buf *out, const char *key, struct bytes value);
/* Takes `value`. NULL stands for a failed allocation. */
void reply_json(struct buf *out, const char *key, struct json_object *value);

/* Closes the outermost object, and answers 200 with it. */
void reply_send(struct http_request *request, struct buf *out);
/* Answers with an error whose message is in `message`, and finishes that. */
void reply_error(struct http_request *request, int status, const char *code, struct buf *message);
void reply_no_memory(struct http_request *request);
