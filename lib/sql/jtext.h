/*
 * JSON (RFC 8259) read where it lies. Rows are kept as the text that was written, so nothing here
 * builds a tree or allocates, and a number never loses a digit.
 */
#pragma once

#include "base/buf.h"

enum { JTEXT_MAX_DEPTH = 64 };

/* Steps through an object or an array, and checks all that it passes. */
struct jtext_walk {
    const uint8_t *at, *end;
    uint8_t closer;
    unsigned depth;
    bool has_started;
    bool has_failed; /* the text is not what was expected; `at` is near the fault */
};

/* `opener` is '{' or '['. */
struct jtext_walk jtext_walk(struct bytes text, char opener);
/* Gives a member's name, without its quotes and still escaped, and its value. False at the end. */
bool jtext_next(struct jtext_walk *walk, struct bytes *name, struct bytes *value);
/* The same in two halves. Between them `at` is on the value, which the caller may walk instead. */
bool jtext_step(struct jtext_walk *walk, struct bytes *name);
bool jtext_take(struct jtext_walk *walk, struct bytes *value);
/* After the last member: whether all was well, and only spaces follow. */
bool jtext_is_whole(const struct jtext_walk *walk);

/* The value that starts `text`, which is known to be well-formed. */
struct bytes jtext_value(struct bytes text);
bool jtext_is_number(struct bytes text);
bool jtext_is_blank(struct bytes text);

/* Undoes the escapes of a checked string, up to `room` bytes. The result is never longer. */
size_t jtext_unescape(struct bytes escaped, uint8_t *to, size_t room);
/* The same, in `scratch` if it has to be. */
struct bytes jtext_plain(struct bytes escaped, struct buf *scratch);

/* Appends a value with its line breaks, which can only be spacing, turned into spaces. */
void jtext_append_on_one_line(struct buf *out, struct bytes value);
/* Appends well-formed UTF-8 as a string. */
void jtext_append_string(struct buf *out, struct bytes text);

static inline struct bytes jtext_unquote(struct bytes string)
{
    return bytes_of(string.data + 1, string.len - 2);
}

static inline bool jtext_is_null(struct bytes value)
{
    return value.data[0] == 'n';
}
