#include "settings/environment.h"

#include <ctype.h>
#include <stdlib.h>

/* Appends the variable whose name starts at `*text`, and steps past its closing brace. */
static bool append_variable(struct reader *reader, unsigned line, const char **text,
                            struct buf *out)
{
    size_t len = 0;
    while (isalnum((unsigned char)(*text)[len]) || (*text)[len] == '_')
        len++;
    if (!len || (*text)[len] != '}')
        return reader_fail(reader, line,
                           "\"${\" must start a variable such as ${NAME}; for the "
                           "characters themselves, write \"$${\"");
    const char *name = reader_printf(reader, &reader->scratch, "%.*s", (int)len, *text);
    if (!name)
        return false;
    const char *value = getenv(name);
    if (!value)
        return reader_fail(
            reader, line, "the environment variable %s is not set; set it, or write the value here",
            reader_quote(reader, name));
    buf_append(out, bytes_str(value));
    *text += len + 1;
    return out->len <= READER_MAX_BYTES || reader_fail(reader, line, "the value is too long");
}

bool environment_expand(struct reader *reader, struct node *node)
{
    if (!strstr(node->text, "${"))
        return true;
    struct buf out = {0};
    for (const char *text = node->text; *text && !reader->failed;) {
        if (!strncmp(text, "$${", 3)) {
            buf_append(&out, BYTES("${"));
            text += 3;
        } else if (!strncmp(text, "${", 2)) {
            text += 2;
            append_variable(reader, node->line, &text, &out);
        } else {
            buf_append_byte(&out, (uint8_t)*text++);
        }
    }
    if (out.failed)
        reader_fail(reader, 0, "out of memory");
    bool is_expanded = !reader->failed && node_set_text(reader, node, buf_bytes(&out));
    buf_fini(&out);
    return is_expanded;
}
