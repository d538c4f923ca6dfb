/* Programs that a test runs. Each is killed when the test ends, however it ends. */
#pragma once

#include "tests/support/scratch.h"

#include <signal.h>
#include <sys/types.h>

struct process_options {
    const char *const *argv;
    const char *input;        /* its standard input; none by default */
    const char *folder;       /* where it runs; a fresh folder by default */
    const char *const *env;   /* NAME=VALUE, added to the test's own */
    unsigned max_descriptors; /* the hard limit and, unless the next is set, the soft one */
    unsigned soft_descriptors;
};

struct process {
    const char *name;
    pid_t pid; /* 0 once it has ended */
    const char *out_path, *err_path;
    /* Once it has ended: */
    int status; /* the exit code, or 128 plus the signal */
    const char *out, *err;
};

/* The path of one of Weir's programs, built the same way as this test. */
const char *program(const char *name);
/* The path of a file in the repository. */
const char *source_path(const char *name);

/* process_start(WORDS("cat", "-n"), .input = "text") */
#define process_start(...) process_start_with((struct process_options){.argv = __VA_ARGS__})
struct process *process_start_with(struct process_options options);
/* run(program("weir"), "--help")->status */
#define run(...) process_wait(process_start(WORDS(__VA_ARGS__)))

/* Waits for its end and returns it. A sanitizer's report fails the test. */
struct process *process_wait(struct process *process);
/* Sends a signal, then waits as above. */
struct process *process_end(struct process *process, int signal);
bool process_is_running(struct process *process);
void expect_status(const struct process *process, int status);

/* Waits until `text` is `times` times in the file (`out_path` or `err_path`), and returns it all.
 */
const char *process_await(struct process *process, const char *path, const char *text,
                          size_t times);

/* Processor time used so far. */
uint64_t process_cpu_ns(const struct process *process);
