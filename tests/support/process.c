#include "tests/support/process.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

const char *program(const char *name)
{
    return textf("%s/%s", PROGRAM_FOLDER, name);
}

const char *source_path(const char *name)
{
    return textf("%s/%s", SOURCE_FOLDER, name);
}

static bool redirect(int fd, const char *path, int flags)
{
    return dup2(open(path, flags), fd) == fd;
}

static _Noreturn void become(const struct process *process, struct process_options options,
                             const char *in_path)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* for a test that crashes */
    setpgid(0, 0);
    signal(SIGPIPE, SIG_DFL);
    bool ready = redirect(STDIN_FILENO, in_path, O_RDONLY) &&
                 redirect(STDOUT_FILENO, process->out_path, O_WRONLY | O_APPEND) &&
                 redirect(STDERR_FILENO, process->err_path, O_WRONLY | O_APPEND) &&
                 !chdir(options.folder);
    closefrom(STDERR_FILENO + 1);

    setenv("ASAN_OPTIONS", "detect_leaks=1", true);
    setenv("UBSAN_OPTIONS", "print_stacktrace=1", true);
    unsetenv("BXFI_MAP"); /* Criterion's mark on its own workers */
    for (const char *const *setting = options.env; setting && *setting; setting++)
        putenv((char *)*setting);
    if (options.max_descriptors) {
        unsigned hard = options.max_descriptors, soft = options.soft_descriptors;
        ready &= !setrlimit(RLIMIT_NOFILE, &(struct rlimit){soft ? soft : hard, hard});
    }
    if (ready)
        execvp(options.argv[0], (char *const *)options.argv);
    perror(options.argv[0]);
    _exit(127);
}

/* Most often the test has failed, and what the program said helps to explain why. */
static void kill_at_exit(int status, void *argument)
{
    (void)status;
    const struct process *process = argument;
    if (!process->pid)
        return;
    kill(-process->pid, SIGKILL);
    kill(process->pid, SIGKILL);
    waitpid(process->pid, NULL, 0);
    const char *said = file_read(process->err_path);
    size_t len = strlen(said), shown = min_u64(len, 4000);
    if (len)
        fprintf(stderr, "%s was still running, and had said:\n%s", process->name,
                said + len - shown);
}

struct process *process_start_with(struct process_options options)
{
    const char *folder = scratch_folder();
    const char *in_path = file_write(folder, "stdin", options.input ? options.input : "");
    options.folder = options.folder ? options.folder : folder;
    struct process *process = scratch_alloc(sizeof *process);
    process->name = textf("%s", basename(options.argv[0]));
    process->out_path = file_write(folder, "stdout", "");
    process->err_path = file_write(folder, "stderr", "");
    process->pid = fork();
    cr_assert(process->pid >= 0, "cannot fork");
    if (!process->pid)
        become(process, options, in_path);
    on_exit(kill_at_exit, process);
    return process;
}

bool process_is_running(struct process *process)
{
    int status;
    if (!process->pid || waitpid(process->pid, &status, WNOHANG) != process->pid)
        return process->pid != 0;
    process->pid = 0;
    process->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    process->out = file_read(process->out_path);
    process->err = file_read(process->err_path);
    cr_assert(!strstr(process->err, "Sanitizer") && !strstr(process->err, "runtime error:"),
              "a sanitizer stopped %s:\n%s", process->name, process->err);
    return false;
}

struct process *process_wait(struct process *process)
{
    for (mono_ns start = clock_now(); process_is_running(process);)
        cr_assert(keep_waiting(start), "%s did not end", process->name);
    return process;
}

struct process *process_end(struct process *process, int signal)
{
    if (process_is_running(process))
        kill(process->pid, signal);
    return process_wait(process);
}

void expect_status(const struct process *process, int status)
{
    cr_assert_eq(process->status, status, "%s ended with %d, not %d:\n%s", process->name,
                 process->status, status, process->err);
}

const char *process_await(struct process *process, const char *path, const char *text, size_t times)
{
    for (mono_ns start = clock_now();;) {
        bool running = process_is_running(process);
        const char *all = file_read(path);
        if (text_count(all, text) >= times)
            return all;
        cr_assert(running, "%s ended with %d before it said \"%s\":\n%s", process->name,
                  process->status, text, process->err);
        cr_assert(keep_waiting(start), "%s never said \"%s\"", process->name, text);
    }
}

uint64_t process_cpu_ns(const struct process *process)
{
    clockid_t clock;
    cr_assert(!clock_getcpuclockid(process->pid, &clock));
    return clock_read(clock);
}
