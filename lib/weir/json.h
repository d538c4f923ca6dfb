/* Reading answers in one pass, where they lie, and writing requests. */
#pragma once

#include "sql/jtext.h"
#include "weir/weir.h"

static inline struct bytes json_bytes(struct weir_value value)
{
    return bytes_of(value.json, value.len);
}

static inline struct weir_value json_value(struct bytes text)
{
    return (struct weir_value){(const char *)text.data, text.len};
}

/* After jtext_step(): a walk of the array or object there, and the way back out of it. */
struct jtext_walk json_enter(const struct jtext_walk *outer, char opener);
void json_leave(struct jtext_walk *outer, const struct jtext_walk *inner);
/* After jtext_step(): any value, however deep the answer has put it. Absent if malformed. */
struct weir_value json_take(struct jtext_walk *walk);
/* Turns a string into a C string in place, which spoils the JSON. NULL for any other value. */
const char *json_string(struct weir_value value);

/* Starts a member, or with NULL an element, with the comma that it needs. */
void json_put_name(struct buf *out, const char *name);
/* These write nothing for NULL or 0. A list of texts ends in NULL. */
void json_put_text(struct buf *out, const char *name, const char *text);
void json_put_texts(struct buf *out, const char *name, const char *const *texts);
void json_put_number(struct buf *out, const char *name, uint64_t number);
/* Appends an object on one line. Returns false, and appends nothing, for any other text. */
bool json_put_object(struct buf *out, struct bytes object);
