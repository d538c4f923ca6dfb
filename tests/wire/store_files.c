/* The data folder: what a broker refuses to start on, the format, and backups. */
#include "base/hash.h"
#include "tests/support/disk.h"
#include "tests/support/table.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define SAMPLE_POLICY POLICY("conflate: ['price/#'], priority: ['trade/#']")
#define SAMPLE_PROPS PROPS(USER("unit", "kg"))
#define A_CENTURY 3155760000U

enum { PAGE = 4096 };

/* Something of every kind that is stored. tests/fixtures/store-v1.mdb is a backup of this. */
static struct broker *start_with_sample(void)
{
    struct broker *broker = broker_start(SAMPLE_POLICY);
    http(broker, "PUT", "/v1/clients/tuned/policy", .body = "{\"conflate\": [\"a\"]}",
         .status = 200);
    struct client *feed = client_connect(broker, "feed", PERSISTENT);
    struct client *reader = client_connect(
        broker, "reader", PERSISTENT,
        .props = PROPS(USER("weir-policy", "{\"throttle\": {\"messages_per_second\": 5000}}")));
    subscribe(reader, "+/tea", .qos = 2, .id = 7);
    subscribe(reader, "$share/team/jobs", .qos = 1);
    publish(feed, "log/tea", "released", .qos = 2);
    publish(feed, "log/tea", "sent", .qos = 1);
    uint16_t released = receive(reader).packet_id;
    receive(reader);
    send_ack(reader, MQTT_PUBREC, released);
    await_ack(reader, MQTT_PUBREL, released);
    hang_up(reader);
    publish(feed, "price/tea", "12", .qos = 1);
    publish(feed, "log/tea", text_repeat("large ", 1000), .qos = 1,
            .props = PROPS(NUMBER(MESSAGE_EXPIRY, A_CENTURY)));
    publish(feed, "jobs", "shared", .qos = 1);
    publish(feed, "trade/tea", "urgent", .qos = 1);
    publish(feed, "motd", "hello", .qos = 1, .retain = true, .props = SAMPLE_PROPS);
    await_ack(feed, MQTT_PUBREC, send_publish(feed, "log/tea", "once", .qos = 2, .packet_id = 9));
    hang_up(client_connect(broker, "testator", PERSISTENT,
                           .will = MESSAGE("will/tea", "bye", .qos = 1,
                                           .props = PROPS(NUMBER(WILL_DELAY, A_CENTURY)))));
    restart_after_stop(broker);
    return broker;
}

static void expect_sample(struct broker *broker)
{
    expect_json(http(broker, "GET", "/v1/clients/tuned/policy").json, "/override",
                "{'conflate': ['a']}");
    expect_json(http(broker, "GET", "/v1/clients/reader").json, "/requested",
                "{'throttle': {'messages_per_second': 5000}}");
    struct client *feed = resume(broker, "feed");
    publish(feed, "log/tea", "once", .qos = 2, .packet_id = 9, .dup = true);
    publish(feed, "price/tea", "13", .qos = 1);
    client_connect(broker, "testator");
    publish(feed, "jobs", "new", .qos = 1);

    struct client *reader = resume(broker, "reader");
    cr_assert_eq(expect_packet(reader, MQTT_PUBREL)->packet.ack.packet_id, 1);
    expect_message(reader, "log/tea", "sent", .qos = 1, .dup = true, .packet_id = 2);
    expect_message(reader, "trade/tea", "urgent", .qos = 1);
    expect_message(reader, "price/tea", "13", .qos = 1);
    expect_message(reader, "log/tea", text_repeat("large ", 1000), .qos = 1);
    expect_message(reader, "jobs", "shared", .qos = 1);
    expect_message(reader, "log/tea", "once", .qos = 2, .props = PROPS(NUMBER(SUBSCRIPTION_ID, 7)));
    expect_message(reader, "will/tea", "bye", .qos = 1);
    expect_message(reader, "jobs", "new", .qos = 1);
    subscribe(reader, "motd", .qos = 1);
    expect_message(reader, "motd", "hello", .qos = 1, .retain = true, .props = SAMPLE_PROPS);
    expect_drained(reader);
    broker_stop(broker);
}

static struct stat stat_of(const char *path)
{
    struct stat info;
    cr_assert(!stat(path, &info), "there is no %s", path);
    return info;
}

/* A copy, which may be changed. */
static struct bytes contents_of(const char *path)
{
    return bytes_of(file_read(path), (size_t)stat_of(path).st_size);
}

static struct bytes fixture(void)
{
    return contents_of(source_path("tests/fixtures/store-v1.mdb"));
}

static const char *listing_of(const char *folder)
{
    return run("ls", "-A", folder)->out;
}

/* A broker's folder with this as its store, and a config. */
static const char *folder_with(struct bytes store)
{
    struct broker broker = {.folder = scratch_folder()};
    broker_configure(&broker, SAMPLE_POLICY);
    cr_assert(!mkdir(broker_path(&broker, "weir-data"), 0700));
    FILE *file = fopen(store_path(&broker), "w");
    cr_assert(fwrite(store.data, 1, store.len, file) == store.len && !fclose(file));
    return broker.folder;
}

static struct broker *start_on(struct bytes store)
{
    return broker_start(SAMPLE_POLICY, .folder = folder_with(store));
}

/* Returns NULL if a broker starts on it, and otherwise what it said, having touched nothing. */
static const char *refusal_of(struct bytes store)
{
    const char *folder = folder_with(store);
    struct process *weir =
        process_start(WORDS(program("weir"), "--config", textf("%s/weir.yaml", folder)));
    for (mono_ns start = clock_now(); process_is_running(weir);) {
        if (strstr(file_read(weir->err_path), "ready\n")) {
            process_end(weir, SIGKILL);
            return NULL;
        }
        cr_assert(keep_waiting(start), "it neither starts nor ends");
    }
    expect_status(weir, 1);
    cr_assert_str_eq(listing_of(textf("%s/weir-data", folder)), "store.mdb\n");
    cr_assert(bytes_equal(contents_of(textf("%s/weir-data/store.mdb", folder)), store));
    return weir->err;
}

static void expect_refusal(struct bytes store, const char *why)
{
    const char *said = refusal_of(store);
    cr_assert(said, "it started on a store of %zu bytes that %s", store.len, why);
    expect_contains(said, why);
}

Test(files, a_store_of_version_1_is_read_whole)
{
    expect_sample(start_on(fixture()));
}

/* `saved` has a checkpoint and one change after it; `logged` belongs to a source, and has only a
 * log. */
Test(files, tables_of_version_1_are_read_whole)
{
    struct broker *broker =
        start_on(contents_of(source_path("tests/fixtures/store-v1-tables.mdb")));
    struct client *reader = client_connect(broker, "reader");
    subscribe(reader, "saved/a", .qos = 1);
    expect_message(reader, "saved/a", quoted("{`n`:9223372036854775807}"), .qos = 1,
                   .retain = true);
    subscribe(reader, "saved/b", .qos = 1);
    expect_message(reader, "saved/b", quoted("{`n`:3}"), .qos = 1, .retain = true,
                   .props = SAMPLE_PROPS);

    struct json_object *logged = http(broker, "GET", "/v1/tables/logged", .status = 200).json;
    expect_json(logged, "/rows", "1");
    expect_json(logged, "/source_state", "{'cursor': '7'}");
    struct json_object *changes = table_post(
        broker, "logged/changes", "{`watermark`: `b85c9b0827222ef3-0000000000000002`}", 200);
    cr_assert_eq(json_count_at(changes, "/events"), 2);
    expect_json(changes, "/events/0/old_entry", "{'price': 1.10}");
    expect_json(changes, "/events/0/entry", "{'price': 1.25}");
    expect_json(changes, "/events/1/type", "'removed'");
    broker_stop(broker);
}

Test(files, they_are_private_and_made_with_their_parents)
{
    umask(0);
    struct broker *broker = broker_start("data_dir: var/lib/weir/");
    for (const char *const *name =
             WORDS("var", "var/lib/weir", "var/lib/weir/store.mdb", "var/lib/weir/store.mdb-lock");
         *name; name++)
        cr_assert_eq(stat_of(broker_path(broker, *name)).st_mode & 077, 0, "%s", *name);
    broker_stop(broker);
    broker = start_on(fixture());
    cr_assert_eq(stat_of(store_path(broker)).st_mode & 077, 0);

    broker_configure(broker, "data_dir: weir.yaml/data");
    struct process *refused = run(program("weir"), "--config", broker->config_path);
    expect_status(refused, 1);
    expect_contains(refused->err, "weir.yaml/data: Not a directory");
    broker_stop(broker);
}

Test(files, a_second_broker_is_refused)
{
    struct broker *broker = start_with_sample();
    settle(broker);
    struct bytes before = contents_of(store_path(broker));
    struct process *second = run(program("weir"), "--config", broker->config_path);
    expect_status(second, 1);
    expect_contains(second->err, "in use by another broker");
    cr_assert(bytes_equal(contents_of(store_path(broker)), before));
    expect_sample(broker);
}

Test(files, a_broker_that_is_killed_while_it_checks_them_locks_nobody_out)
{
    struct broker *broker = broker_start("");
    broker_stop(broker);
    /* Opening a pipe blocks, which holds the check still. */
    cr_assert(!unlink(store_path(broker)) && !mkfifo(store_path(broker), 0600));
    struct process *killed = process_start(WORDS(program("weir"), "--config", broker->config_path));
    process_await(killed, textf("/proc/%d/task/%d/children", killed->pid, killed->pid), " ", 1);
    process_end(killed, SIGKILL);
    cr_assert(!unlink(store_path(broker)));
    broker_restart(broker);
    broker_stop(broker);
}

Test(files, a_newer_format_is_refused)
{
    struct bytes store = fixture();
    uint64_t seed = XXH3_64bits("", 1); /* the key is one zero byte */
    uint32_t value[2] = {1};
    value[1] = (uint32_t)XXH3_64bits_withSeed(value, sizeof *value, seed);
    void *at = memmem(store.data, store.len, value, sizeof value);
    cr_assert(at);
    value[0] = 2;
    value[1] = (uint32_t)XXH3_64bits_withSeed(value, sizeof *value, seed);
    memcpy(at, value, sizeof value);
    expect_refusal(store, "has a newer format");
}

Test(files, a_store_that_is_cut_short_or_overwritten_is_refused)
{
    struct bytes store = fixture();
    for (size_t len = 0; len + PAGE < store.len; len += PAGE - 100)
        expect_refusal(bytes_of(store.data, len), "is damaged");
    expect_refusal(bytes_str(text_repeat("no store ", 5000)), "is damaged");
    for (size_t at = 0; at + PAGE <= store.len; at += PAGE)
        for (int filler = 0; filler <= 0xFF; filler += 0xFF) {
            store = fixture();
            memset((void *)(store.data + at), filler, PAGE);
            expect_refusal(store, "is damaged");
        }
}

/* Some bytes of a page are unused, so not every flip is damage. None may be believed, though. */
Test(files, a_flipped_bit_is_refused_or_harmless)
{
    unsigned seed = number_from_environment("WEIR_SEED", 1), refusals = 0;
    struct broker *broker = start_with_sample();
    broker_stop(broker);
    for (int i = 0; i < 40; i++) {
        struct bytes store = contents_of(store_path(broker));
        uint8_t *at;
        do
            at = (uint8_t *)store.data + (size_t)rand_r(&seed) % store.len;
        while (!*at);
        *at ^= 1 << rand_r(&seed) % 8;
        if (refusal_of(store))
            refusals++;
        else
            expect_sample(start_on(store));
    }
    cr_assert_gt(refusals, 0);
}

static struct process *start_backup(struct broker *broker, const char *path)
{
    return process_start(
        WORDS(program("weirctl"), "--url", broker_url(broker, ""), "backup", path));
}

Test(backup, one_that_is_taken_under_load_is_consistent_and_can_be_restored)
{
    struct broker *broker = start_with_sample();
    leave_session(broker, "counter", "count");
    struct client *feed = client_connect(broker, "load");
    pour(feed, "count", 0, 1999, 1000);
    const char *folder = scratch_folder(), *path = file_write(folder, "copy", "an older backup");
    struct process *backup = start_backup(broker, path);
    for (int next = 2000; process_is_running(backup) && next < 20000; next += 10)
        pour(feed, "count", next, next + 9, 10);
    expect_status(process_wait(backup), 0);
    cr_assert_str_eq(listing_of(folder), "copy\n");
    cr_assert_eq(stat_of(path).st_mode & 077, 0);
    broker_stop(broker);

    broker = start_on(contents_of(path));
    int count = (int)json_int_at(expect_balance(broker, "counter"), "/queued");
    cr_assert_geq(count, 2000);
    expect_series(resume(broker, "counter"), 0, count - 1);
    restart_after_stop(broker);
    expect_sample(broker);
}

/* Asks for a backup that is far larger than any buffer, and reads only its start. */
static struct stream stall_backup(struct broker *broker)
{
    leave_session(broker, "reader", "a");
    pour(client_connect(broker, "feed"), "a", 0, 15, 1 << 20);
    struct stream stream = stream_open(
        broker, (struct stream_options){.listener = LISTENER_HTTP, .small_buffer = true});
    stream_write(&stream, BYTES("GET /v1/backup HTTP/1.1\r\nHost: localhost\r\n\r\n"));
    struct buf start = {0};
    cr_assert(stream_read(&stream, &start));
    buf_fini(&start);
    return stream;
}

Test(backup, one_runs_at_a_time_and_holds_up_neither_writes_nor_a_stop)
{
    struct broker *broker = broker_start("");
    struct stream stream = stall_backup(broker);
    const char *folder = scratch_folder(), *path = file_write(folder, "copy", "an older backup");
    struct process *second = process_wait(start_backup(broker, path));
    expect_status(second, 1);
    expect_contains(second->err, "another backup");
    cr_assert_str_eq(file_read(path), "an older backup");
    cr_assert_str_eq(listing_of(folder), "copy\n");
    pour(client_connect(broker, "feed"), "a", 0, 0, 1);

    stream_reset(&stream);
    for (mono_ns start = clock_now(); http(broker, "HEAD", "/v1/backup").status != 200;)
        cr_assert(keep_waiting(start), "the abandoned backup never ended");
    stall_backup(broker);
    broker_stop(broker);
}

Test(backup, a_stalled_one_is_cut_off)
{
    struct broker *broker = broker_start("limits: {http_idle_timeout: 1s}");
    stall_backup(broker);
    for (mono_ns start = clock_now(); http(broker, "HEAD", "/v1/backup").status != 200;)
        cr_assert(keep_waiting(start), "the stalled backup never ended");
    broker_stop(broker);
}

Test(backup, it_is_for_admins)
{
    struct broker *broker = broker_start("anonymous: {publish: ['#'], subscribe: ['#']}");
    cr_assert_geq(http(broker, "GET", "/v1/backup").status, 401);
    cr_assert_leq(http(broker, "GET", "/v1/backup").status, 403);
    broker_stop(broker);
}

/* As through a proxy that speaks HTTP/1.0, where a cut body ends just as a whole one does. */
Test(backup, a_copy_that_is_cut_short_is_not_kept)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t len = sizeof address;
    cr_assert(!bind(listener, (struct sockaddr *)&address, len) && !listen(listener, 1) &&
              !getsockname(listener, (struct sockaddr *)&address, &len));
    const char *folder = scratch_folder();
    struct broker proxy = {.ports[LISTENER_HTTP] = ntohs(address.sin_port)};
    struct process *backup = start_backup(&proxy, textf("%s/copy", folder));

    struct stream stream = {.fd = accept(listener, NULL, NULL)};
    stream_write(&stream, BYTES("HTTP/1.0 200 OK\r\n\r\n"));
    stream_write(&stream, bytes_of(fixture().data, fixture().len - 1));
    shutdown(stream.fd, SHUT_WR);
    expect_status(process_wait(backup), 1);
    expect_contains(backup->err, "cut short");
    cr_assert_str_eq(listing_of(folder), "");
}
