/* The end of a message about a word that names nothing. */
#pragma once

#include "settings/reader.h"

/* Start with {.word = ...}, offer each choice, then ask for the text. */
struct suggestion {
    const char *word;
    const char *nearest;
    size_t distance, count;
    char choices[512];
};

void suggest_offer(struct suggestion *suggestion, const char *choice);
/* `did you mean "x"?`, or else `expected one of: x, y`. It lasts as long as the reader. */
const char *suggest_text(struct reader *reader, const struct suggestion *suggestion);
