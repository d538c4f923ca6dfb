/* What libyaml does not tell: the comments between two events, and the likely cause of an error. */
#pragma once

#include "settings/reader.h"

#include <yaml.h>

/* A place in the text. libyaml counts characters, so this keeps them in step with bytes. */
struct yaml_cursor {
    struct bytes text;
    size_t byte, character;
    unsigned line;
    bool line_has_content;
};

/* The comments in one stretch between events, by line; 0 for none. */
struct yaml_comments {
    unsigned first;
    unsigned first_bare; /* a `#` with no words after it, where a value could stand */
};

/* Moves to the end of `event`, and returns the comments that came before it. */
struct yaml_comments yaml_cursor_pass(struct yaml_cursor *cursor, const yaml_event_t *event,
                                      bool is_in_brackets);
/* Reports the parser's error. Always returns false. */
bool yaml_report_error(struct reader *reader, const yaml_parser_t *parser, struct bytes text);
