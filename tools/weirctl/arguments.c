#include "tools/weirctl/arguments.h"

#include "settings/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static const struct command *const commands[] = {
#define COMMAND(name) &command_##name,
#include "tools/weirctl/commands.def"
#undef COMMAND
};

static bool refuse_unknown(struct job *job, const char *kind, const char *dashes,
                           const struct suggestion *suggestion)
{
    if (!suggestion->nearest)
        return job_fail(job, EXIT_USAGE, "unknown %s %s%s", kind, dashes, suggestion->word);
    return job_fail(job, EXIT_USAGE, "unknown %s %s%s; did you mean %s%s?", kind, dashes,
                    suggestion->word, dashes, suggestion->nearest);
}

static bool take_command(struct job *job, const char *name)
{
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (!strcmp(commands[i]->name, name)) {
            job->command = commands[i];
            return true;
        }
        suggest_offer(&suggestion, commands[i]->name);
    }
    return refuse_unknown(job, "command", "", &suggestion);
}

static const struct flag *find_in(const struct flag *flags, struct suggestion *suggestion)
{
    for (const struct flag *flag = flags; flag && flag->name; flag++) {
        if (!strcmp(flag->name, suggestion->word))
            return flag;
        suggest_offer(suggestion, flag->name);
    }
    return NULL;
}

static const struct flag *find_flag(struct job *job, struct bytes spelling)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", BYTES_ARG(spelling));
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    struct suggestion suggestion = {.word = name};
    const struct flag *flag = NULL;
    for (size_t i = 0; job->command && i < MAX_FLAG_GROUPS && !flag; i++)
        flag = find_in(job->command->flags[i], &suggestion);
    if (!flag && !(flag = find_in(job_common_flags, &suggestion)))
        refuse_unknown(job, "flag", "--", &suggestion);
    return flag;
}

/* Moves *word on if the value is a word of its own. */
static bool take_flag(struct job *job, char ***word)
{
    const char *text = **word + strlen("--"), *equals = strchrnul(text, '=');
    const struct flag *flag = find_flag(job, bytes_of(text, (size_t)(equals - text)));
    if (!flag)
        return false;
    if (*equals && !flag->argument)
        return job_fail(job, EXIT_USAGE, "--%s takes no value", flag->name);
    const char *value = *equals ? equals + 1 : flag->argument ? *++*word : "";
    if (!value)
        return job_fail(job, EXIT_USAGE, "--%s needs a value: %s", flag->name, flag->argument);
    for (size_t i = 0; i < job->given_count; i++)
        if (job->given[i].flag == flag && !flag->repeats)
            return job_fail(job, EXIT_USAGE, "--%s is given twice", flag->name);
    job->given[job->given_count++] = (struct given){flag, value};
    return true;
}

static bool take_word(struct job *job, const char *word)
{
    if (!job->command)
        return take_command(job, word);
    job->operands[job->operand_count++] = word;
    return true;
}

static bool check_operands(struct job *job)
{
    const struct command *command = job->command;
    if (!command)
        return job_fail(job, EXIT_USAGE, "a command is missing");
    if (job->operand_count < command->min_operands)
        return job_fail(job, EXIT_USAGE, "%s needs %s", command->name, command->operands);
    return job->operand_count <= command->max_operands ||
           job_fail(job, EXIT_USAGE, "%s takes %s, and was given %zu", command->name,
                    command->max_operands ? command->operands : "no operands", job->operand_count);
}

bool arguments_parse(struct job *job, int argc, char **argv)
{
    job->given = calloc((size_t)argc, sizeof *job->given);
    job->operands = calloc((size_t)argc, sizeof *job->operands);
    if (!job->given || !job->operands)
        return job_no_memory(job);
    bool takes_flags = true;
    for (char **word = argv + 1; *word; word++) {
        const char *text = *word;
        bool is_flag = takes_flags && text[0] == '-';
        if (is_flag && !strcmp(text, "--"))
            takes_flags = false;
        else if (is_flag && isalpha((unsigned char)text[1]))
            return job_fail(job, EXIT_USAGE, "unknown flag %.2s; flags are words after --", text);
        else if (!(is_flag && text[1] == '-' ? take_flag(job, &word) : take_word(job, text)))
            return false;
    }
    return job_flag(job, "help") || job_flag(job, "version") || check_operands(job);
}

enum { HELP_INDENT = 32 };

static void print_flags(const struct flag *flags)
{
    for (const struct flag *flag = flags; flag && flag->name; flag++) {
        int width = printf("  --%s %s", flag->name, flag->argument ? flag->argument : "");
        printf("%*s%s", HELP_INDENT - width, "", flag->doc);
        if (flag->variable)
            printf(" [%s]", flag->variable);
        putchar('\n');
    }
}

void arguments_print_help(const struct command *command)
{
    if (command) {
        printf("Usage: weirctl %s [FLAG...] %s\n%s.\n\n  %s\n\nFlags:\n", command->name,
               command->operands, command->summary, command->example);
        for (size_t i = 0; i < MAX_FLAG_GROUPS; i++)
            print_flags(command->flags[i]);
    } else {
        printf("Usage: weirctl COMMAND [FLAG...]\n"
               "Inspects and retunes a Weir broker, publishes, subscribes and "
               "queries.\n\nCommands:\n");
        for (size_t i = 0; i < COUNT_OF(commands); i++) {
            int width = printf("  %s %s", commands[i]->name, commands[i]->operands);
            printf("%*s%s\n", HELP_INDENT - width, "", commands[i]->summary);
        }
        printf("\nFlags, with the variable that stands in for each:\n");
    }
    print_flags(job_common_flags);
}
