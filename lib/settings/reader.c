#include "settings/reader.h"

#include "base/escape.h"
#include "base/utf8.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_QUOTED_BYTES = 200, MAX_MESSAGE_BYTES = 4096, READ_BYTES = 64 << 10 };

const struct node *reader_load_file(struct reader *reader)
{
    struct buf text = {0};
    FILE *file = fopen(reader->path, "rbe");
    while (file && !feof(file) && !ferror(file) && text.len <= READER_MAX_BYTES &&
           buf_reserve(&text, READ_BYTES))
        text.len += fread(text.data + text.len, 1, READ_BYTES, file);
    if (!file || ferror(file) || text.failed)
        reader_fail(reader, 0, "cannot read the file: %s", strerror(errno));
    if (file)
        fclose(file);
    const struct node *root = reader->failed ? NULL : reader_load_yaml(reader, buf_bytes(&text));
    buf_fini(&text);
    return root;
}

void reader_fini(struct reader *reader)
{
    arena_fini(&reader->scratch);
}

bool reader_fail(struct reader *reader, unsigned line, const char *format, ...)
{
    if (reader->failed)
        return false;
    reader->failed = true;
    if (reader->path) {
        escape_text(reader->error, bytes_str(reader->path));
        if (line)
            buf_printf(reader->error, ":%u", line);
        buf_append(reader->error, BYTES(": "));
    }
    char message[MAX_MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    escape_text(reader->error, bytes_str(message));
    return false;
}

const char *reader_quote(struct reader *reader, const char *text)
{
    size_t len = strnlen(text, MAX_QUOTED_BYTES);
    while (len && (text[len] & 0xc0) == 0x80)
        len--;
    struct buf quoted = {0};
    escape_quoted(&quoted, bytes_of(text, len));
    const char *copy = reader_printf(reader, &reader->scratch, "%.*s%s",
                                     BYTES_ARG(buf_bytes(&quoted)), text[len] ? "..." : "");
    buf_fini(&quoted);
    return copy ? copy : "";
}

void *reader_alloc(struct reader *reader, struct arena *arena, size_t size)
{
    void *memory = arena_alloc(arena, size);
    if (!memory)
        reader_fail(reader, 0, "out of memory");
    return memory;
}

char *reader_printf(struct reader *reader, struct arena *arena, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    va_end(values);
    char *text = reader_alloc(reader, arena, size);
    va_start(values, format);
    if (text)
        vsnprintf(text, size, format, values);
    va_end(values);
    return text;
}

struct node *node_new(struct reader *reader, enum node_kind kind, unsigned line)
{
    struct node *node = reader_alloc(reader, &reader->scratch, sizeof *node);
    if (node)
        *node = (struct node){.kind = kind, .line = line};
    return node;
}

bool node_set_text(struct reader *reader, struct node *node, struct bytes text)
{
    if (!utf8_is_text(text))
        return reader_fail(reader, node->line, "text must be UTF-8 with no NUL character");
    node->text = reader_printf(reader, &reader->scratch, "%.*s", BYTES_ARG(text));
    return node->text;
}

bool node_add(struct reader *reader, struct node *parent, struct node *child)
{
    if (parent->kind == NODE_MAP && node_find(parent, child->key))
        return reader_fail(reader, child->key_line, "%s is set twice; keep one",
                           reader_quote(reader, child->key));
    if (parent->kind == NODE_MAP && parent->count == READER_MAX_KEYS)
        return reader_fail(reader, child->key_line, "a map may have at most %d keys",
                           READER_MAX_KEYS);
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->count++;
    child->next = NULL;
    return true;
}

const struct node *node_find(const struct node *map, const char *key)
{
    if (!map || map->kind != NODE_MAP)
        return NULL;
    EACH_CHILD (child, map)
        if (!strcmp(child->key, key))
            return child;
    return NULL;
}

const struct node *node_value(const struct node *map, const char *key)
{
    const struct node *value = node_find(map, key);
    return value && value->kind != NODE_NULL ? value : NULL;
}

unsigned node_line_of(const struct node *map, const char *key)
{
    const struct node *value = node_find(map, key);
    return value ? value->line : map ? map->line : 0;
}
