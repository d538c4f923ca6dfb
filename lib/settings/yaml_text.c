#include "settings/yaml_text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

static bool is_one_of(uint8_t c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_before(const struct yaml_cursor *cursor, yaml_mark_t mark)
{
    return cursor->character < mark.index && cursor->byte < cursor->text.len;
}

static void step(struct yaml_cursor *cursor)
{
    uint8_t c = cursor->text.data[cursor->byte++];
    while (cursor->byte < cursor->text.len && (cursor->text.data[cursor->byte] & 0xc0) == 0x80)
        cursor->byte++;
    cursor->character++;
    cursor->line += c == '\n';
    if (!is_one_of(c, " \t"))
        cursor->line_has_content = !is_one_of(c, "\r\n");
}

/* Whether what follows a `#` reads as the rest of a list rather than as a remark. */
static bool is_bare(struct bytes after)
{
    size_t spaces = 0;
    while (spaces < after.len && is_one_of(after.data[spaces], " \t"))
        spaces++;
    return spaces == after.len || is_one_of(after.data[spaces], spaces ? "\r\n,]}#" : "\r\n,]}");
}

struct yaml_comments yaml_cursor_pass(struct yaml_cursor *cursor, const yaml_event_t *event,
                                      bool is_in_brackets)
{
    struct yaml_comments comments = {0};
    bool is_in_comment = false;
    for (; is_before(cursor, event->start_mark); step(cursor)) {
        uint8_t c = cursor->text.data[cursor->byte];
        if (c == '#' && !is_in_comment) {
            if (!comments.first)
                comments.first = cursor->line;
            if (!comments.first_bare && (is_in_brackets || cursor->line_has_content) &&
                is_bare(bytes_skip(cursor->text, cursor->byte + 1)))
                comments.first_bare = cursor->line;
        }
        is_in_comment = c == '#' || (is_in_comment && !is_one_of(c, "\r\n"));
    }
    while (is_before(cursor, event->end_mark))
        step(cursor);
    return comments;
}

/* Removes the first line from `text`, and returns it. */
static struct bytes take_line(struct bytes *text)
{
    const uint8_t *end = memchr(text->data, '\n', text->len);
    struct bytes line = bytes_of(text->data, end ? (size_t)(end - text->data) : text->len);
    *text = bytes_skip(*text, line.len + (end != NULL));
    return line;
}

static bool contains(struct bytes line, const char *sign)
{
    return memmem(line.data, line.len, sign, strlen(sign));
}

/* Whether a comment hides the end of a bracket, as in `[a, #]`. */
static bool hides_bracket(struct bytes line)
{
    size_t open = 0;
    for (size_t i = 0; i < line.len; i++) {
        open += is_one_of(line.data[i], "[{");
        open -= open && is_one_of(line.data[i], "]}");
        if (line.data[i] == '#' && (!i || is_one_of(line.data[i - 1], " \t[{,")))
            return open &&
                   (contains(bytes_skip(line, i), "]") || contains(bytes_skip(line, i), "}"));
    }
    return false;
}

static const char *advice_for(struct bytes line)
{
    static const struct {
        const char *sign, *advice;
    } causes[] = {
        {"\t", "indent with spaces, not tabs"},
        {"```", "remove the ``` lines"},
        {"${", "inside brackets, put a value with ${NAME} in quotes"},
        {" *", "put a value that starts with * in quotes"},
        {" %", "put a value that starts with % in quotes"},
        {"[%", "put a value that starts with % in quotes"},
        {": [::", "put an IPv6 address in quotes"},
    };
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (contains(line, causes[i].sign))
            return causes[i].advice;
    return "check the indentation, quotes and brackets";
}

bool yaml_report_error(struct reader *reader, const yaml_parser_t *parser, struct bytes text)
{
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return reader_fail(reader, 0, "out of memory");
    if (parser->error == YAML_READER_ERROR) {
        unsigned line = 1;
        for (size_t i = 0; i < min_u64(parser->problem_offset, text.len); i++)
            line += text.data[i] == '\n';
        return reader_fail(reader, line, "%s; save the file as UTF-8 text", parser->problem);
    }
    /* A lost bracket is noticed late, so the lines before the problem are searched too. */
    size_t index = 0;
    struct bytes before = BYTES(""), line = take_line(&text);
    for (; index < parser->problem_mark.line && !hides_bracket(line); index++) {
        before = line;
        line = take_line(&text);
    }
    if (contains(line, NO_BREAK_SPACE) || contains(before, NO_BREAK_SPACE))
        return reader_fail(reader, (unsigned)index + contains(line, NO_BREAK_SPACE),
                           "not valid YAML: replace the no-break space with a plain one");
    if (hides_bracket(line))
        return reader_fail(reader, (unsigned)index + 1,
                           "an unquoted # starts a comment, which hides the closing bracket; put "
                           "the value in quotes, as in \"#\"");
    if (!parser->context || parser->context_mark.line == index)
        return reader_fail(reader, (unsigned)index + 1, "not valid YAML: %s; %s", parser->problem,
                           advice_for(line));
    return reader_fail(reader, (unsigned)index + 1, "not valid YAML: %s %s from line %zu; %s",
                       parser->problem, parser->context, parser->context_mark.line + 1,
                       advice_for(line));
}
