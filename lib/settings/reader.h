/* One reading of a YAML or JSON document: its tree of nodes, its memory and its first error. */
#pragma once

#include "base/buf.h"
#include "settings/arena.h"

enum {
    READER_MAX_BYTES = 16 << 20,
    READER_MAX_DEPTH = 32,
    READER_MAX_KEYS = 256, /* in one map */
};

enum node_kind {
    NODE_NULL,    /* `null`: as if the key were absent */
    NODE_EMPTY,   /* a YAML key or dash with nothing after it */
    NODE_TEXT,    /* any other YAML scalar, or a JSON string */
    NODE_LITERAL, /* a JSON number or boolean */
    NODE_LIST,
    NODE_MAP,
};

struct node {
    enum node_kind kind;
    bool is_unquoted;
    unsigned line, key_line;
    unsigned stray_hash_line; /* of a `#` that starts a comment but looks meant as a value */
    const char *key;          /* in a map */
    const char *text;         /* well-formed UTF-8; NULL for a list or a map */
    size_t count;
    struct node *first, *last, *next;
};

#define EACH_CHILD(child, parent) \
    for (const struct node *child = (parent)->first; child; child = child->next)

struct reader {
    const char *path;     /* for messages and relative paths; NULL if the text is not a file's */
    struct buf *error;    /* gets one line, with no newline */
    struct arena *result; /* holds what is read */
    void *context;        /* for the tables' own functions */
    struct arena scratch; /* holds the nodes */
    bool failed;
};

/* Each returns the root, which lasts until reader_fini(), or NULL after reporting why. */
const struct node *reader_load_file(struct reader *reader);
const struct node *reader_load_yaml(struct reader *reader, struct bytes text);
const struct node *reader_load_json(struct reader *reader, struct bytes text);
void reader_fini(struct reader *reader);

/* Reports the first error only. Line 0 is no line. Always returns false. */
bool reader_fail(struct reader *reader, unsigned line, const char *format, ...) PRINTF_LIKE(3, 4);
/* For a message: `text` quoted, escaped and, if it is long, cut short. */
const char *reader_quote(struct reader *reader, const char *text);

/* These report running out of memory, and then return NULL. */
void *reader_alloc(struct reader *reader, struct arena *arena, size_t size);
char *reader_printf(struct reader *reader, struct arena *arena, const char *format, ...)
    PRINTF_LIKE(3, 4);
struct node *node_new(struct reader *reader, enum node_kind kind, unsigned line);

/* Refuses a NUL or ill-formed UTF-8. */
bool node_set_text(struct reader *reader, struct node *node, struct bytes text);
/* Appends `child`; in a map, refuses a repeated key. */
bool node_add(struct reader *reader, struct node *parent, struct node *child);
/* NULL if `map` is NULL or lacks the key. */
const struct node *node_find(const struct node *map, const char *key);
/* The same, with `null` as absent. */
const struct node *node_value(const struct node *map, const char *key);
/* The line of that key's value, or else of the map. */
unsigned node_line_of(const struct node *map, const char *key);
