/*
 * Settings as data. A table describes a struct, and each row gives one field its name, type, range,
 * default and documentation. The same rows read YAML, read JSON and write JSON:
 *
 *     struct reader reader = {.path = path, .error = &error, .result = &arena};
 *     const struct node *root = reader_load_file(&reader);
 *     bool ok = root && settings_read(&reader, &table, root, &object);
 *     reader_fini(&reader);
 */
#pragma once

#include "base/units.h"
#include "settings/reader.h"

struct json_object;
struct setting;

struct setting_type {
    /* Gets a NULL node only if `is_always_read`; then the key is absent. */
    bool (*read)(struct reader *reader, const struct setting *row, const struct node *node,
                 void *field);
    /* NULL if memory runs out. A type without it is never written. */
    struct json_object *(*write)(const struct setting *row, const void *field);
    /* The field's size, in a list. If it is all zeros the key is left out of JSON. */
    size_t size;
    bool is_always_read;
};

struct setting {
    const char *name;
    const struct setting_type *type;
    size_t offset;
    const char *initial; /* the default, as it would be written; NULL leaves zeros */
    const char *doc;
    bool is_required;
    bool may_be_blank; /* whether the key may stand with nothing after it */

    /* For a number. */
    enum unit unit;
    uint64_t min, max;  /* 0 for none; but the value 0 needs `may_be_zero` */
    uint64_t unlimited; /* what that word stands for; 0 refuses it */
    bool may_be_zero;

    const char *const *words;           /* for a choice; ends in NULL */
    const struct settings_table *table; /* for a struct, a pointer to one or a list of them */
    const struct setting_type *item;    /* for a list */
    /* Optional, for text or each text in a list: NULL if it will do, else what is wrong. */
    const char *(*check)(const char *text);
};

struct settings_table {
    const struct setting *rows; /* read in this order, whatever the order in the file */
    size_t count;
    size_t size; /* of the struct */
    /* Optional: checks and completes the struct. `node` is NULL if its key was absent. */
    bool (*finish)(struct reader *reader, const struct node *node, void *object);
};

#define SETTINGS_TABLE(type, its_rows, its_finish)             \
    {                                                          \
        its_rows, COUNT_OF(its_rows), sizeof(type), its_finish \
    }
/* Starts the row of a field that has the same name as its key. */
#define SETTING(struct_type, field, its_type) \
    .name = #field, .offset = offsetof(struct_type, field), .type = &its_type

/* The field of any list: a pointer to the items, and then their count. */
struct setting_items {
    const void *items;
    size_t count;
};

extern const struct setting_type setting_number; /* uint64_t, in `unit` */
extern const struct setting_type setting_flag;   /* bool */
extern const struct setting_type setting_choice; /* an enum: the index in `words` */
extern const struct setting_type setting_word;   /* const char *: one of `words` */
extern const struct setting_type setting_text;   /* const char *, not empty */
extern const struct setting_type setting_path;   /* the same, resolved against the file's folder */
extern const struct setting_type setting_struct; /* described by `table` */
extern const struct setting_type setting_optional; /* a pointer to such a struct, or NULL */
extern const struct setting_type setting_list;     /* of `item`; one text counts as a list of one */

/* Fills a zeroed struct from a map, or with its defaults if `node` is NULL. */
bool settings_read(struct reader *reader, const struct settings_table *table,
                   const struct node *node, void *object);
/* NULL if memory runs out. */
struct json_object *settings_write(const struct settings_table *table, const void *object);

/* Reports `NAME is VALUE; ` and then the advice. Always returns false. */
bool settings_refuse(struct reader *reader, const struct setting *row, const struct node *node,
                     const char *format, ...) PRINTF_LIKE(4, 5);
