/* The command line. */
#pragma once

#include "base/buf.h"
#include "tools/load/shape.h"

#include <stdio.h>

enum { EXIT_USAGE = 2 };

enum command { COMMAND_BENCH, COMMAND_DEMO, COMMAND_HELP, COMMAND_VERSION };

struct options {
    enum command command;
    const struct workload *workload;
    struct shape shape; /* the workload's, with the flags on top */
    const char *url, *ca, *user, *policy;
    uint64_t pid, timeout, is_json;
};

/* On wrong usage returns false, and appends the cause to `error`. */
bool options_parse(struct options *options, int argc, char **argv, struct buf *error);
void options_print_help(FILE *to);
/* For the ':' or '?' that getopt_long() has just returned. */
void options_explain_refusal(int code, char **argv, struct buf *error);
