/* All tests share the database servers, so the program starts itself again beside them. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (!getenv("WEIR_DATABASES")) {
        char **command = calloc(argc + 3, sizeof *command);
        command[0] = SOURCE_FOLDER "/tools/source/with-databases";
        command[1] = "postgres,postgres-old,mariadb";
        memcpy(command + 2, argv, argc * sizeof *argv);
        execv(command[0], command);
        perror(command[0]);
        free(command);
        return EXIT_FAILURE;
    }
    struct criterion_test_set *tests = criterion_initialize();
    bool has_passed = !criterion_handle_args(argc, argv, true) || criterion_run_all_tests(tests);
    criterion_finalize(tests);
    return !has_passed;
}
