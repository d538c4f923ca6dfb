/* A subcommand. A new one is a file that defines its `struct command`, and a row in commands.def.
 */
#pragma once

#include "base/buf.h"
#include "base/units.h"

enum { EXIT_USAGE = 2, MAX_FLAG_GROUPS = 3 };

#define JOB_SIGN_IN_ADVICE "; set WEIR_USER and WEIR_PASSWORD, or WEIR_TOKEN"

/* A list of these ends in one with no name. On the command line, - may stand for _ in a name. */
struct flag {
    const char *name;
    const char *argument; /* NULL for a switch */
    const char *doc;
    const char *variable; /* of the environment, which stands in if the flag is absent */
    bool repeats;
};

/* One run of the program. */
struct job {
    const struct command *command;
    struct given {
        const struct flag *flag;
        const char *value; /* empty for a switch */
    } * given;
    const char **operands;
    size_t given_count, operand_count;
    struct buf error;
    int status;
    struct weir_client *client; /* kept, so that calls share a connection */
};

struct command {
    const char *name, *operands, *summary;
    const char *example;
    size_t min_operands, max_operands;
    const struct flag *flags[MAX_FLAG_GROUPS];
    /* Returns false after job_fail(). */
    bool (*run)(struct job *job);
};

#define COMMAND(name) extern const struct command command_##name;
#include "tools/weirctl/commands.def"
#undef COMMAND

/* Records why the job failed, unless it has failed already. Always returns false. */
bool job_fail(struct job *job, int status, const char *format, ...) PRINTF_LIKE(3, 4);
bool job_no_memory(struct job *job);
/* A flag's value, from the command line or else from the environment; NULL if it has none. */
const char *job_value(const struct job *job, const struct flag *flag);
/* The same by name. If a command's flag shares its name with a common one, it gives the latter. */
const char *job_flag(const struct job *job, const char *name);
/* Leaves *value as it is if the flag is absent. */
bool job_number(struct job *job, const char *name, enum unit unit, uint64_t min, uint64_t max,
                uint64_t *value);
bool job_timeout(struct job *job, uint64_t *timeout_ns);

/* Those that every command takes. */
extern const struct flag job_common_flags[];
