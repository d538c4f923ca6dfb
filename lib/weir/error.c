#include "weir/error.h"

#include <stdarg.h>
#include <stdio.h>

enum weir_status error_set(struct weir_error *error, enum weir_status status, const char *format,
                           ...)
{
    if (!error)
        return status;
    *error = (struct weir_error){.status = status, .is_transient = status == WEIR_UNREACHABLE};
    va_list values;
    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    return status;
}

enum weir_status error_copy(struct weir_error *to, const struct weir_error *from)
{
    if (to)
        *to = *from;
    return from->status;
}

enum weir_status error_no_memory(struct weir_error *error)
{
    return error_set(error, WEIR_NO_MEMORY, "out of memory");
}

enum weir_status error_bad_answer(struct weir_error *error)
{
    return error_set(error, WEIR_BAD_ANSWER, "the answer is not one that Weir would give");
}

enum weir_status error_broken_answer(struct weir_error *error, struct bytes text)
{
    return text.len && *text.data != '{'
               ? error_bad_answer(error)
               : error_set(error, WEIR_UNREACHABLE, "the answer was cut short");
}

enum weir_status error_from_broker(struct weir_error *error, int http_status,
                                   struct weir_value object)
{
    struct weir_value message = weir_value_member(object, "message");
    bool is_transient = http_status == 408 || http_status == 429 || http_status >= 500;
    struct weir_error made;
    error_set(&made, is_transient ? WEIR_UNREACHABLE : WEIR_BAD_ANSWER,
              "the answer has status %d, and is not one that Weir would give", http_status);
    made.http_status = http_status;
    if (weir_value_kind(message) == WEIR_STRING) {
        made.status = WEIR_REFUSED;
        weir_value_text(message, made.message, sizeof made.message);
        weir_value_text(weir_value_member(object, "code"), made.code, sizeof made.code);
        int64_t line;
        if (weir_value_int64(weir_value_member(object, "line"), &line) && line > 0)
            made.line = (size_t)line;
    }
    return error_copy(error, &made);
}
