/* Tokens and errors. */
#include "sql/parser.h"

#include "base/utf8.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

enum { MOST_QUOTED = 40 };

bool parser_fail(struct parser *parser, const uint8_t *where, const char *format, ...)
{
    struct sql_error *error = parser->error;
    parser->token.kind = TOKEN_END;
    if (error->fault)
        return false;
    error->fault = SQL_MALFORMED;
    error->position = where != NULL;
    for (const uint8_t *at = parser->text.data; where && at < where; at++)
        error->position += (*at & 0xC0) != 0x80;
    size_t len = where ? (size_t)snprintf(error->message, sizeof error->message,
                                          "at position %zu: ", error->position)
                       : 0;
    va_list values;
    va_start(values, format);
    vsnprintf(error->message + len, sizeof error->message - len, format, values);
    va_end(values);
    return false;
}

bool parser_expected(struct parser *parser, const char *what)
{
    struct bytes found = parser->token.text;
    found.len = min_u64(found.len, MOST_QUOTED);
    if (parser->token.kind == TOKEN_END)
        return parser_fail(parser, found.data, "expected %s, but the text ends", what);
    return parser_fail(parser, found.data, "expected %s, but found %.*s", what, BYTES_ARG(found));
}

bool parser_refuse_name(struct parser *parser, const uint8_t *where, const char *kind,
                        const struct suggestion *suggestion)
{
    struct buf unused = {0};
    struct reader reader = {.error = &unused};
    parser_fail(parser, where, "there is no %s %s; %s", kind,
                reader_quote(&reader, suggestion->word), suggest_text(&reader, suggestion));
    reader_fini(&reader);
    buf_fini(&unused);
    return false;
}

void *parser_alloc(struct parser *parser, size_t size)
{
    void *memory = arena_alloc(&parser->statement->arena, size);
    if (!memory && parser_is_fine(parser)) {
        parser_fail(parser, NULL, "out of memory");
        parser->error->fault = SQL_NO_MEMORY;
    }
    return memory;
}

struct bytes parser_keep(struct parser *parser, struct bytes text)
{
    uint8_t *copy = parser_alloc(parser, text.len + 1);
    if (!copy)
        return BYTES("");
    bytes_copy(copy, text);
    return bytes_of(copy, text.len);
}

void parser_start(struct parser *parser, struct bytes text)
{
    parser->text = parser->token.text = BYTES("");
    if (text.len > SQL_MAX_BYTES)
        parser_fail(parser, NULL, "the SQL has %zu bytes; the most is %d", text.len, SQL_MAX_BYTES);
    else if (!utf8_is_text(text))
        parser_fail(parser, NULL, "the SQL is not UTF-8 text");
    else
        parser->text = parser_keep(parser, text); /* so the lexer can rely on a NUL at the end */
    parser->token.text = bytes_of(parser->text.data, 0);
    parser_advance(parser);
}

static const uint8_t *skip_blanks(struct parser *parser, const uint8_t *at)
{
    for (;;) {
        const char *end;
        if (isspace(*at)) {
            at++;
        } else if (at[0] == '-' && at[1] == '-') {
            at += strcspn((const char *)at, "\n");
        } else if (at[0] != '/' || at[1] != '*') {
            return at;
        } else if ((end = strstr((const char *)at + 2, "*/"))) {
            at = (const uint8_t *)end + 2;
        } else {
            parser_fail(parser, at, "this comment is never closed");
            return at;
        }
    }
}

static bool is_in_word(uint8_t c)
{
    return isalnum(c) || c == '_' || c >= 0x80;
}

static const uint8_t *skip_digits(const uint8_t *at)
{
    return at + strspn((const char *)at, "0123456789");
}

static const uint8_t *skip_number(struct parser *parser, const uint8_t *start)
{
    const uint8_t *at = skip_digits(start);
    if (*at == '.')
        at = skip_digits(at + 1);
    if (tolower(*at) == 'e') {
        const uint8_t *digits = at + 1 + (at[1] == '+' || at[1] == '-');
        at = isdigit(*digits) ? skip_digits(digits) : at;
    }
    if (is_in_word(*at))
        parser_fail(parser, start, "this is not a number; a name like it needs double quotes");
    return at;
}

/* A quote inside is written twice. */
static const uint8_t *skip_quoted(struct parser *parser, const uint8_t *start)
{
    const uint8_t *at = start;
    while (*at == *start) {
        const char *close = strchr((const char *)at + 1, *start);
        if (!close) {
            parser_fail(parser, start, "this quote is never closed");
            break;
        }
        at = (const uint8_t *)close + 1;
    }
    return at;
}

void parser_advance(struct parser *parser)
{
    parser->taken_end = parser->token.text.data + parser->token.text.len;
    const uint8_t *start = skip_blanks(parser, parser->taken_end), *end = start;
    enum token_kind kind = *start ? TOKEN_SYMBOL : TOKEN_END;
    if (isdigit(*start) || (*start == '.' && isdigit(start[1]))) {
        kind = TOKEN_NUMBER;
        end = skip_number(parser, start);
    } else if (is_in_word(*start)) {
        for (kind = TOKEN_WORD; is_in_word(*end);)
            end++;
    } else if (*start == '\'' || *start == '"') {
        kind = *start == '"' ? TOKEN_QUOTED : TOKEN_STRING;
        end = skip_quoted(parser, start);
    } else if (*start) {
        end +=
            1 + ((strchr("<>!", *start) && start[1] == '=') || (*start == '<' && start[1] == '>'));
    }
    parser->token = (struct token){parser_is_fine(parser) ? kind : TOKEN_END,
                                   bytes_of(start, (size_t)(end - start))};
}

bool parser_is_at(const struct parser *parser, const char *word)
{
    struct token token = parser->token;
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SYMBOL) &&
           token.text.len == strlen(word) &&
           !strncasecmp((const char *)token.text.data, word, token.text.len);
}

bool parser_take(struct parser *parser, const char *word)
{
    bool is_found = parser_is_at(parser, word);
    if (is_found)
        parser_advance(parser);
    return is_found;
}

bool parser_need(struct parser *parser, const char *word)
{
    return parser_take(parser, word) || parser_expected(parser, word);
}

struct bytes parser_take_quoted(struct parser *parser)
{
    struct bytes quoted = parser->token.text;
    uint8_t *plain = parser_alloc(parser, quoted.len);
    size_t len = 0;
    for (size_t i = 1; plain && i + 1 < quoted.len; i += 1 + (quoted.data[i] == quoted.data[0]))
        plain[len++] = quoted.data[i];
    parser_advance(parser);
    return plain ? bytes_of(plain, len) : BYTES("");
}

bool parser_is_at_name(const struct parser *parser)
{
    static const char *const reserved[] = {"SELECT", "FROM", "WHERE", "AS",   "AND",
                                           "OR",     "NOT",  "NULL",  "TRUE", "FALSE"};
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (parser_is_at(parser, reserved[i]))
            return false;
    return parser->token.kind == TOKEN_WORD || parser->token.kind == TOKEN_QUOTED;
}

bool parser_take_name(struct parser *parser, const char *what, struct bytes *name)
{
    struct token token = parser->token;
    if (token.kind == TOKEN_QUOTED) {
        *name = parser_take_quoted(parser);
    } else if (token.kind == TOKEN_WORD) {
        *name = parser_keep(parser, token.text);
        parser_advance(parser);
    } else {
        return parser_expected(parser, what);
    }
    if (name->len > SCHEMA_MAX_NAME)
        parser_fail(parser, token.text.data, "a name has at most %d bytes", SCHEMA_MAX_NAME);
    return parser_is_fine(parser);
}

bool parser_take_count(struct parser *parser, uint64_t *count)
{
    int64_t integer;
    struct decimal number =
        parser->token.kind == TOKEN_NUMBER ? decimal_of(parser->token.text) : (struct decimal){0};
    if (parser->token.kind != TOKEN_NUMBER || !decimal_to_integer(&number, &integer))
        return parser_expected(parser, "a whole number");
    *count = (uint64_t)integer;
    parser_advance(parser);
    return true;
}
