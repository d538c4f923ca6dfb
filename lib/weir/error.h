/* Filling in a `struct weir_error`, which may be NULL. Each of these returns its status. */
#pragma once

#include "base/bytes.h"
#include "weir/weir.h"

enum weir_status error_set(struct weir_error *error, enum weir_status status, const char *format,
                           ...) PRINTF_LIKE(3, 4);
enum weir_status error_copy(struct weir_error *to, const struct weir_error *from);
enum weir_status error_no_memory(struct weir_error *error);
enum weir_status error_bad_answer(struct weir_error *error);
/* For an answer that is not whole JSON. HTTP does not show every cut, so it may be one. */
enum weir_status error_broken_answer(struct weir_error *error, struct bytes text);
/* From the `error` object of an answer, or with an absent one from the HTTP status alone. */
enum weir_status error_from_broker(struct weir_error *error, int http_status,
                                   struct weir_value object);
