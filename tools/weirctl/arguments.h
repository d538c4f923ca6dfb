/* From the command line to a job, and the help that describes it. */
#pragma once

#include "tools/weirctl/command.h"

/* Flags may come before or after the command and its operands; `--` ends them. */
bool arguments_parse(struct job *job, int argc, char **argv);
/* For one command, or with NULL for the program. */
void arguments_print_help(const struct command *command);
