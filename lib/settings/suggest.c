#include "settings/suggest.h"

#include <ctype.h>
#include <stdio.h>

enum { MAX_COMPARED = 64 };

/* Levenshtein's, ignoring letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_len = strnlen(a, MAX_COMPARED), b_len = strnlen(b, MAX_COMPARED);
    size_t row[MAX_COMPARED + 1];
    for (size_t j = 0; j <= b_len; j++)
        row[j] = j;
    for (size_t i = 0; i < a_len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_len; j++) {
            bool differs = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]);
            size_t best = min_u64(diagonal + differs, min_u64(row[j], row[j + 1]) + 1);
            diagonal = row[j + 1];
            row[j + 1] = best;
        }
    }
    return row[b_len];
}

void suggest_offer(struct suggestion *suggestion, const char *choice)
{
    size_t distance = edit_distance(suggestion->word, choice);
    bool is_near = distance <= (strlen(choice) + 2) / 3;
    if (is_near && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = choice;
        suggestion->distance = distance;
    }
    size_t used = strlen(suggestion->choices);
    snprintf(suggestion->choices + used, sizeof suggestion->choices - used, "%s%s",
             suggestion->count++ ? ", " : "", choice);
}

const char *suggest_text(struct reader *reader, const struct suggestion *suggestion)
{
    if (!suggestion->count)
        return "none is defined";
    bool is_cut = strlen(suggestion->choices) == sizeof suggestion->choices - 1;
    const char *text = suggestion->nearest
                           ? reader_printf(reader, &reader->scratch, "did you mean %s?",
                                           reader_quote(reader, suggestion->nearest))
                           : reader_printf(reader, &reader->scratch, "expected one of: %s%s",
                                           suggestion->choices, is_cut ? "..." : "");
    return text ? text : "";
}
