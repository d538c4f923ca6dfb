#include "tools/source/fault.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

/* Drivers break and indent their messages. */
static void join_lines(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++)
        if (!isspace((unsigned char)*in))
            *out++ = *in;
        else if (in[1] && !isspace((unsigned char)in[1]))
            *out++ = ' ';
    *out = '\0';
}

bool fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...)
{
    if (fault->kind)
        return false;
    fault->kind = kind;
    va_list values;
    va_start(values, format);
    vsnprintf(fault->message, sizeof fault->message, format, values);
    va_end(values);
    join_lines(fault->message);
    return false;
}

bool fault_need_memory(struct fault *fault, bool has_memory)
{
    return has_memory ? !fault->kind : fault_set(fault, FAULT_OUTAGE, "out of memory");
}

void fault_hide(struct fault *fault, struct bytes secret)
{
    for (char *at = fault->message;
         secret.len && (at = memmem(at, strlen(at), secret.data, secret.len)); at += secret.len)
        memset(at, '*', secret.len);
}
