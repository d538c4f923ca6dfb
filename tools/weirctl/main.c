#include "base/version.h"
#include "tools/weirctl/arguments.h"
#include "tools/weirctl/print.h"
#include "weir/weir.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void run(struct job *job, int argc, char **argv)
{
    if (!arguments_parse(job, argc, argv))
        return;
    if (job_flag(job, "help"))
        arguments_print_help(job->command);
    else if (job_flag(job, "version"))
        puts("weirctl " WEIR_VERSION);
    else
        job->command->run(job);
    if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE)
        job_fail(job, EXIT_FAILURE, "cannot write: %s", strerror(errno));
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters */
    signal(SIGPIPE, SIG_IGN);
    struct job job = {0};
    run(&job, argc, argv);
    if (job.status)
        print_note("%.*s", BYTES_ARG(buf_bytes(&job.error)));
    if (job.status == EXIT_USAGE)
        fprintf(stderr, "See weirctl %s%s--help.\n", job.command ? job.command->name : "",
                job.command ? " " : "");
    weir_client_free(job.client);
    buf_fini(&job.error);
    free(job.given);
    free(job.operands);
    return job.status;
}
