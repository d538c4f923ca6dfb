#include "tools/source/db/query.h"

#include <inttypes.h>

static void add_name(struct query *query, const char *name)
{
    buf_append_byte(&query->text, query->dialect->open_quote);
    for (; *name; name++) {
        if (*name == query->dialect->close_quote)
            buf_append_byte(&query->text, *name);
        buf_append_byte(&query->text, *name);
    }
    buf_append_byte(&query->text, query->dialect->close_quote);
}

static void add_string(struct query *query, char directive, const char *string)
{
    if (directive == 's') {
        buf_append(&query->text, bytes_str(string));
    } else if (directive == 'n') {
        add_name(query, string);
    } else if (directive == 'v') {
        buf_append_byte(&query->text, '\0');
        buf_append(&query->values, bytes_of(string, strlen(string) + 1));
    } else {
        ASSERT(directive == '_');
    }
}

void query_add_list(struct query *query, const char *format, va_list arguments)
{
    for (; *format; format++) {
        if (*format != '%')
            buf_append_byte(&query->text, *format);
        else if (*++format == 'u')
            buf_printf(&query->text, "%" PRIu64, va_arg(arguments, uint64_t));
        else
            add_string(query, *format, va_arg(arguments, const char *));
    }
}

void query_add(struct query *query, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    query_add_list(query, format, arguments);
    va_end(arguments);
}

void query_append(struct query *query, const struct query *more)
{
    buf_append(&query->text, buf_bytes(&more->text));
    buf_append(&query->values, buf_bytes(&more->values));
    query->text.failed |= more->text.failed || more->values.failed;
}

void query_add_column(struct query *query, const char *expression, const char *alias,
                      const char *column)
{
    for (const char *at = expression ? expression : "@"; *at; at++)
        if (*at == '@')
            query_add(query, "%s.%n", alias, column);
        else
            buf_append_byte(&query->text, *at);
}

void query_add_value(struct query *query, const char *expression, const char *value)
{
    for (const char *at = expression ? expression : "?"; *at; at++)
        if (*at == '?')
            add_string(query, 'v', value);
        else
            buf_append_byte(&query->text, *at);
}

void query_fini(struct query *query)
{
    buf_fini(&query->text);
    buf_fini(&query->values);
}
