/* What the files of the parser share. After the first error every token is TOKEN_END. */
#pragma once

#include "sql/statement.h"

enum token_kind { TOKEN_END, TOKEN_WORD, TOKEN_QUOTED, TOKEN_STRING, TOKEN_NUMBER, TOKEN_SYMBOL };

struct token {
    enum token_kind kind;
    struct bytes text; /* with any quotes */
};

struct parser {
    struct bytes text;
    struct token token;
    const uint8_t *taken_end; /* of the token before */
    struct statement *statement;
    const struct schema *schema; /* NULL leaves names unchecked */
    struct sql_error *error;
    unsigned depth, condition_count, pattern_count;
};

/* Reports the first error only, at `where` in the text. Always returns false. */
bool parser_fail(struct parser *parser, const uint8_t *where, const char *format, ...)
    PRINTF_LIKE(3, 4);
bool parser_expected(struct parser *parser, const char *what);
/* Reports that no `kind` has the name in `suggestion`. */
bool parser_refuse_name(struct parser *parser, const uint8_t *where, const char *kind,
                        const struct suggestion *suggestion);
/* Zeroed memory that lasts as long as the statement; NULL after reporting that there is none. */
void *parser_alloc(struct parser *parser, size_t size);
/* A copy there that is followed by a NUL; empty if memory runs out. */
struct bytes parser_keep(struct parser *parser, struct bytes text);

void parser_start(struct parser *parser, struct bytes text);
void parser_advance(struct parser *parser);
/* These are for a keyword, in capitals, or a symbol. */
bool parser_is_at(const struct parser *parser, const char *word);
bool parser_take(struct parser *parser, const char *word);
bool parser_need(struct parser *parser, const char *word);
/* Takes a quoted token, and gives what it stands for. */
struct bytes parser_take_quoted(struct parser *parser);
bool parser_is_at_name(const struct parser *parser);
bool parser_take_name(struct parser *parser, const char *what, struct bytes *name);
bool parser_take_count(struct parser *parser, uint64_t *count);

/* A name that is not quoted may differ from its column's in case. */
bool parse_bind(struct parser *parser, const uint8_t *where, struct bytes name, bool is_quoted,
                struct operand *operand);
/* A column, with any path. */
bool parse_column(struct parser *parser, struct operand *operand);
bool parse_operand(struct parser *parser, struct operand *operand);
/* NULL on an error. */
struct predicate *parse_predicate(struct parser *parser);

static inline bool parser_is_fine(const struct parser *parser)
{
    return parser->error->fault == SQL_FINE;
}
