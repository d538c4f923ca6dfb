#include "tools/weirctl/command.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const struct flag job_common_flags[] = {
    {"url", "URL", "The broker; http://127.0.0.1:8083 by default", .variable = "WEIR_URL"},
    {"user", "NAME", .doc = "Whom to sign in as", .variable = "WEIR_USER"},
    {"password", "TEXT", "Other users of this machine can see a flag", .variable = "WEIR_PASSWORD"},
    {"token", "JWT", "A token, in place of a user and password", .variable = "WEIR_TOKEN"},
    {"ca", "FILE", "Trust this authority instead of the system's", .variable = "WEIR_CA"},
    {"cert", "FILE", "A client certificate", .variable = "WEIR_CERT"},
    {"key", "FILE", "Its key, unless that is in the same file", .variable = "WEIR_KEY"},
    {"timeout", "DURATION", .doc = "How long to wait for the broker; 10s by default"},
    {"json", .doc = "Print JSON, for scripts"},
    {"help", .doc = "Show this, or a command's own flags"},
    {"version", .doc = "Show the version"},
    {0},
};

bool job_fail(struct job *job, int status, const char *format, ...)
{
    if (job->status)
        return false;
    char message[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    buf_append(&job->error, bytes_str(message));
    job->status = status;
    return false;
}

bool job_no_memory(struct job *job)
{
    return job_fail(job, EXIT_FAILURE, "out of memory");
}

const char *job_value(const struct job *job, const struct flag *flag)
{
    for (size_t i = 0; i < job->given_count; i++)
        if (job->given[i].flag == flag)
            return job->given[i].value;
    const char *value = flag->variable ? getenv(flag->variable) : NULL;
    return value && *value ? value : NULL;
}

const char *job_flag(const struct job *job, const char *name)
{
    for (const struct flag *flag = job_common_flags; flag->name; flag++)
        if (!strcmp(flag->name, name))
            return job_value(job, flag);
    for (size_t i = 0; i < job->given_count; i++)
        if (!strcmp(job->given[i].flag->name, name))
            return job->given[i].value;
    return NULL;
}

bool job_number(struct job *job, const char *name, enum unit unit, uint64_t min, uint64_t max,
                uint64_t *value)
{
    const char *text = job_flag(job, name);
    if (!text)
        return true;
    const char *problem = units_parse(unit, bytes_str(text), value);
    if (problem)
        return job_fail(job, EXIT_USAGE, "--%s is \"%s\"; %s; expected %s", name, text, problem,
                        units_expected(unit));
    return (*value >= min && *value <= max) ||
           job_fail(job, EXIT_USAGE, "--%s is \"%s\"; it must be at %s %s", name, text,
                    *value < min ? "least" : "most",
                    units_format(unit, *value < min ? min : max).text);
}

bool job_timeout(struct job *job, uint64_t *timeout_ns)
{
    *timeout_ns = 10 * SECOND;
    return job_number(job, "timeout", UNIT_DURATION, MILLISECOND, 3600 * SECOND, timeout_ns);
}
