#include "sql/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <locale.h>
#include <pcre2.h>
#include <stdio.h>
#include <stdlib.h>
#include <wctype.h>

enum {
    STEPS_PER_MATCH = 1000,
    STEPS_PER_BYTE = 32,
    LONGEST_PATTERN = 1024,
    MOST_HEAP_KIB = 16 << 10,
    /* LIKE's % and _, as bytes that UTF-8 never uses. */
    ANY_RUN = 0xFF,
    ANY_CHAR = 0xFE,
};

struct pattern {
    pcre2_code *regex;
    locale_t folding;    /* for ILIKE */
    struct bytes needle; /* the longest run of plain bytes, which every match holds */
    size_t len;
    uint8_t like[];
};

static const char *translate_like(struct pattern *pattern, struct bytes text, struct bytes escape)
{
    for (size_t run = 0; text.len;) {
        bool is_escaped = escape.len && bytes_start_with(text, escape);
        text = bytes_skip(text, is_escaped ? escape.len : 0);
        if (!text.len)
            return "it ends with its escape character";
        uint8_t byte = text.data[0];
        pattern->like[pattern->len++] = is_escaped    ? byte
                                        : byte == '%' ? ANY_RUN
                                        : byte == '_' ? ANY_CHAR
                                                      : byte;
        text = bytes_skip(text, 1);
        run = pattern->like[pattern->len - 1] < ANY_CHAR ? run + 1 : 0;
        if (run > pattern->needle.len && !pattern->folding)
            pattern->needle = bytes_of(pattern->like + pattern->len - run, run);
    }
    return NULL;
}

/*
 * PCRE2's own match limit starts afresh at each position and overlooks long repeats, so work is
 * counted in a callout before every item.
 */
static bool compile_regex(struct pattern *pattern, struct bytes text, char *problem, size_t size)
{
    int error;
    size_t offset;
    pattern->regex = pcre2_compile(text.len ? text.data : (const uint8_t *)"", text.len,
                                   PCRE2_UTF | PCRE2_AUTO_CALLOUT | PCRE2_NEVER_BACKSLASH_C |
                                       PCRE2_DOLLAR_ENDONLY,
                                   &error, &offset, NULL);
    if (pattern->regex)
        pcre2_jit_compile(pattern->regex, PCRE2_JIT_COMPLETE);
    else
        pcre2_get_error_message(error, (uint8_t *)problem, size);
    return pattern->regex != NULL;
}

struct pattern *pattern_new(enum pattern_kind kind, struct bytes text, struct bytes escape,
                            char *problem, size_t problem_size)
{
    struct pattern *pattern = calloc(1, sizeof *pattern + text.len);
    const char *why = NULL;
    if (!pattern)
        why = "out of memory";
    else if (text.len > LONGEST_PATTERN)
        why = "it is longer than 1024 bytes";
    else if (kind == PATTERN_ILIKE && !(pattern->folding = newlocale(LC_CTYPE_MASK, "C.UTF-8", 0)))
        why = "ILIKE needs the C.UTF-8 locale";
    else if (kind != PATTERN_REGEX)
        why = translate_like(pattern, text, escape);
    if (why)
        snprintf(problem, problem_size, "%s", why);
    else if (kind != PATTERN_REGEX || compile_regex(pattern, text, problem, problem_size))
        return pattern;
    pattern_free(pattern);
    return NULL;
}

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_code_free(pattern->regex);
    if (pattern->folding)
        freelocale(pattern->folding);
    free(pattern);
}

struct bytes pattern_prefix(const struct pattern *pattern)
{
    size_t len = 0;
    while (!pattern->folding && len < pattern->len && pattern->like[len] < ANY_CHAR)
        len++;
    return bytes_of(pattern->like, len);
}

/* Takes one character, in lower case if the pattern ignores case. */
static inline wint_t take_char(const struct pattern *pattern, const uint8_t **at)
{
    wint_t code = *(*at)++;
    if (code < 0x80)
        return pattern->folding && code - 'A' < 26 ? code | 0x20 : code;
    int more = 1 + (code >= 0xE0) + (code >= 0xF0);
    for (code &= 0x3FU >> more; more; more--)
        code = code << 6 | (*(*at)++ & 0x3F);
    return pattern->folding ? towlower_l(towupper_l(code, pattern->folding), pattern->folding)
                            : code;
}

static bool holds_needle(struct bytes text, struct bytes needle)
{
    enum { SHORT_TEXT = 64 }; /* for which memmem() would spend longer getting ready */
    if (text.len > SHORT_TEXT)
        return memmem(text.data, text.len, needle.data, needle.len) != NULL;
    for (size_t end = needle.len; end <= text.len; end++)
        if ((text.data[end - 1] == needle.data[needle.len - 1]) &
                (text.data[end - needle.len] == needle.data[0]) &&
            !memcmp(text.data + end - needle.len, needle.data, needle.len))
            return true;
    return false;
}

/* On a mismatch only the latest % takes more: an earlier one could gain nothing by it. */
static bool like_matches(const struct pattern *pattern, struct bytes text, struct matcher *matcher)
{
    const uint8_t *want = pattern->like, *wants_end = want + pattern->len;
    const uint8_t *at = text.data, *end = at + text.len, *after_run = NULL, *run_end = NULL;
    int64_t steps_left = matcher->steps_left;
    bool is_possible = !pattern->needle.len || holds_needle(text, pattern->needle);
    while (is_possible && at < end && --steps_left >= 0) {
        if (want < wants_end && *want == ANY_RUN) {
            after_run = ++want;
            run_end = at;
            at = want == wants_end ? end : at;
        } else if (want < wants_end && *want == ANY_CHAR) {
            want++;
            take_char(pattern, &at);
        } else if ((want == wants_end || take_char(pattern, &want) != take_char(pattern, &at)) &&
                   (is_possible = after_run != NULL)) {
            take_char(pattern, &run_end);
            want = after_run;
            at = run_end;
        }
    }
    matcher->steps_left = steps_left;
    while (want < wants_end && *want == ANY_RUN)
        want++;
    return is_possible && want == wants_end;
}

static int count_steps(pcre2_callout_block *callout, void *context)
{
    struct matcher *matcher = context;
    size_t from = matcher->position, to = callout->current_position;
    /* Passing over a character costs a fraction of what an item does. */
    matcher->steps_left -= 1 + (int64_t)(to > from ? to - from : 0) / 4;
    matcher->position = to;
    return matcher->steps_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static bool regex_matches(const pcre2_code *regex, struct bytes text, struct matcher *matcher)
{
    if (!matcher->match_data)
        matcher->match_data = pcre2_match_data_create(1, NULL);
    if (!matcher->match_context && (matcher->match_context = pcre2_match_context_create(NULL)))
        pcre2_set_heap_limit(matcher->match_context, MOST_HEAP_KIB);
    int outcome = PCRE2_ERROR_NOMEMORY;
    if (matcher->match_data && matcher->match_context) {
        pcre2_set_callout(matcher->match_context, count_steps, matcher);
        matcher->position = 0;
        outcome = pcre2_match(regex, text.data, text.len, 0, PCRE2_NO_UTF_CHECK,
                              matcher->match_data, matcher->match_context);
    }
    if (outcome == PCRE2_ERROR_JIT_STACKLIMIT) /* the interpreter keeps its stack on the heap */
        outcome = pcre2_match(regex, text.data, text.len, 0, PCRE2_NO_UTF_CHECK | PCRE2_NO_JIT,
                              matcher->match_data, matcher->match_context);
    if (outcome < PCRE2_ERROR_NOMATCH)
        matcher->steps_left = -1;
    return outcome >= 0;
}

bool pattern_matches(const struct pattern *pattern, struct bytes text, struct matcher *matcher)
{
    if (matcher->steps_left < 0)
        return false;
    matcher->steps_left += STEPS_PER_MATCH + STEPS_PER_BYTE * (int64_t)text.len;
    return pattern->regex ? regex_matches(pattern->regex, text, matcher)
                          : like_matches(pattern, text, matcher);
}

void matcher_fini(struct matcher *matcher)
{
    pcre2_match_data_free(matcher->match_data);
    pcre2_match_context_free(matcher->match_context);
    *matcher = (struct matcher){0};
}
