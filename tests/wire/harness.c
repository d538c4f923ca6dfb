/* The harness's own promises, on which every other wire test leans. */
#include "tests/support/dialogue.h"
#include "tests/support/http.h"

Test(harness, a_program_gets_its_input_and_gives_its_output_and_status)
{
    struct process *shell = process_start(WORDS("sh", "-c", "cat; echo $WORD >&2; exit 3"),
                                          .input = "in", .env = WORDS("WORD=out"));
    expect_status(process_wait(shell), 3);
    cr_assert_str_eq(shell->out, "in");
    cr_assert_str_eq(shell->err, "out\n");
}

Test(harness, certificates_are_signed_by_the_ca)
{
    const char *folder = scratch_folder();
    certificates_make(folder);
    const char *const *verify = WORDS("openssl", "verify", "-CAfile", "ca.pem", "server.pem");
    expect_status(process_wait(process_start(verify, .folder = folder)), 0);
}

Test(harness, json_is_compared_by_value)
{
    expect_json(json_of("{\"a\": [{\"b\": \"c\", \"d\": 1}]}"), "/a/0", "{'d': 1, 'b': 'c'}");
}
