/* The broker's command line. */
#include "base/version.h"
#include "tests/support/dialogue.h"

#include <glob.h>
#include <unistd.h>

Test(weir_command, help_and_version_go_to_standard_output)
{
    struct process *help = run(program("weir"), "--help"),
                   *version = run(program("weir"), "--version");
    expect_status(help, 0);
    expect_contains(help->out, "--config");
    expect_contains(help->out, "--check");
    expect_status(version, 0);
    expect_contains(version->out, WEIR_VERSION);
}

Test(weir_command, wrong_usage_exits_2)
{
    for (const char *const *word = WORDS("--bogus", "--config", "stray"); *word; word++) {
        struct process *weir = run(program("weir"), "--check", *word);
        expect_status(weir, 2);
        expect_contains(weir->err, *word);
        cr_assert_str_empty(weir->out);
    }
}

static struct process *check(const char *yaml)
{
    return run(program("weir"), "--check", "--config",
               file_write(scratch_folder(), "weir.yaml", yaml));
}

Test(weir_command, check_touches_neither_port_nor_folder_but_starting_needs_the_port)
{
    struct broker *broker = broker_start("");
    const char *folder = scratch_folder(),
               *address = textf("127.0.0.1:%d", broker->ports[LISTENER_MQTT]);
    const char *path = file_write(folder, "weir.yaml",
                                  textf("listeners: [{protocol: mqtt, address: '%s'}]", address));
    expect_status(run(program("weir"), "--check", "--config", path), 0);
    cr_assert_neq(access(textf("%s/weir-data", folder), F_OK), 0);

    struct process *second = run(program("weir"), "--config", path);
    expect_status(second, 1);
    expect_contains(second->err, address);
    broker_stop(broker);
}

Test(weir_command, check_gives_the_file_line_and_a_suggestion)
{
    struct process *weir = check("limits:\n  max_packet_sise: 1MiB\n");
    expect_status(weir, 1);
    expect_contains(weir->err, "weir.yaml:2");
    expect_contains(weir->err, "max_packet_size");
}

Test(weir_command, check_finds_what_would_stop_a_start)
{
    struct process *open = check("listeners: [{protocol: mqtt, address: '0.0.0.0:1883'}]");
    expect_status(open, 1);
    expect_contains(open->err, "anonymous");
    struct process *keyless = check("listeners: [{protocol: mqtt, address: '127.0.0.1:0', "
                                    "tls: {cert: absent.pem, key: absent.key}}]");
    expect_status(keyless, 1);
    expect_contains(keyless->err, "absent.pem");
}

Test(weir_command, a_missing_config_is_a_failure)
{
    struct process *weir = run(program("weir"), "--config", "absent.yaml");
    expect_status(weir, 1);
    expect_contains(weir->err, "absent.yaml");
}

Test(weir_command, an_interrupt_stops_it_cleanly)
{
    struct broker *broker = broker_start("log: {format: json}");
    expect_nothing(client_connect(broker, "c"));
    expect_status(process_end(broker->process, SIGINT), 0);
}

Test(weir_command, every_example_passes_the_check_with_trial_keys)
{
    const char *root = scratch_folder(), *script = textf("%s/config/make-trial-keys", root);
    cr_assert(!symlink(PROGRAM_FOLDER, textf("%s/build", root)));
    expect_status(run("cp", "-r", source_path("config"), root), 0);
    expect_status(run(script), 0);
    cr_assert_str_empty(run(script)->out, "a second run replaces nothing");
    glob_t found;
    cr_assert(!glob(textf("%s/config/*.yaml", root), 0, NULL, &found));
    for (char **path = found.gl_pathv; *path; path++)
        expect_status(run(program("weir"), "--check", "--config", *path), 0);
    globfree(&found);
}
