/* weirctl tables, query, scan, changes and import. */
#include "tests/support/http.h"
#include "tests/support/scenario.h"
#include "tests/support/shop.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define start_at(url, text, ...) \
    process_start(WORDS(program("weirctl"), "--url", url, __VA_ARGS__), .input = requoted(text))
#define start(shop, ...) start_at(broker_url((shop)->broker, ""), "", __VA_ARGS__)
#define feed(shop, text, status, ...) \
    ended(start_at(broker_url((shop)->broker, ""), text, __VA_ARGS__), status)
#define ctl(shop, status, ...) feed(shop, "", status, __VA_ARGS__)

static struct process *ended(struct process *process, int status)
{
    expect_status(process_wait(process), status);
    return process;
}

static const char *keys_of(struct shop *shop)
{
    return ctl(shop, 0, "query", "SELECT _key FROM t ORDER BY _key")->out + strlen("_key\n");
}

Test(weirctl_tables, creates_shows_lists_and_drops)
{
    struct shop shop = shop_open();
    ctl(&shop, 0, "tables", "create", "u", "a:b:bigint", "--topic", "x/y", "--max_age", "1h");
    const char *shown = ctl(&shop, 0, "tables", "show", "u")->out;
    expect_contains(shown, "topic         x/y\nrows          0\n");
    expect_contains(shown, "max_age       1h\n");
    expect_contains(shown, "a:b     BIGINT\n");
    expect_contains(ctl(&shop, 1, "tables", "create", "u", "c:JSON")->err, "--replace");
    ctl(&shop, 0, "tables", "create", "u", "c:JSON", "--topic", "x/y", "--replace");
    expect_json(json_of(ctl(&shop, 0, "tables", "show", "u", "--json")->out), "/columns",
                "{'c':'JSON'}");
    expect_contains(ctl(&shop, 0, "tables")->out, "\nu        0  x/y");
    ctl(&shop, 0, "tables", "drop", "u");
    cr_assert_eq(json_object_array_length(
                     json_at(json_of(ctl(&shop, 0, "tables", "--json")->out), "/tables")),
                 1);
    ctl(&shop, 1, "tables", "show", "u");
    ctl(&shop, 2, "tables", "drop");
    ctl(&shop, 2, "tables", "create", "u", "typeless");
    ctl(&shop, 2, "tables", "create", "u", "a:TEXT");
    shop_close(&shop);
}

Test(weirctl_tables, a_query_is_exact_and_safe_on_a_terminal)
{
    struct shop shop = shop_open();
    shop_put(&shop, "a", "{'n':9007199254740993,'price':0.10,'s':'\\u001b[2J\x7f'}");
    shop_put(&shop, "b", "{'n':-1,'s':'日本'}");
    const char *sql = "SELECT s, n, price FROM t ORDER BY _key";
    cr_assert_str_eq(ctl(&shop, 0, "query", sql)->out,
                     "s                               n  price\n"
                     "\\u001b[2J\\u007f  9007199254740993   0.10\n"
                     "日本                           -1   NULL\n");
    cr_assert_str_eq(
        ctl(&shop, 0, "query", sql, "--json")->out,
        requoted("{'key':'a','row':{'s':'\\u001b[2J\\u007f','n':9007199254740993,'price':0.10}}\n"
                 "{'key':'b','row':{'s':'日本','n':-1,'price':null}}\n"));
    expect_contains(ctl(&shop, 2, "query", "SELECT prise FROM t")->err, "price");
    shop_close(&shop);
}

Test(weirctl_tables, a_push_query_prints_as_rows_come_and_fails_if_cut)
{
    struct shop shop = shop_open();
    shop_put(&shop, "a", "{'n':1}");
    struct process *query = start_at(shop.tap->url, "", "query", "SELECT n FROM t EMIT CHANGES");
    process_await(query, query->err_path, "changes follow", 1);
    shop_put(&shop, "a", NULL);
    process_await(query, query->out_path, "   _key  n\n+  a     1\n-  a\n", 1);
    shop.tap->budget = 0;
    shop_put(&shop, "b", "{}");
    expect_contains(ended(query, 1)->err, "after 2 rows: the result is incomplete");
    shop_close(&shop);
}

Test(weirctl_tables, a_push_query_says_what_the_broker_dropped)
{
    struct shop shop = shop_open();
    struct process *query = start_at(shop.tap->url, "", "query", "SELECT n FROM t EMIT CHANGES");
    process_await(query, query->err_path, "changes follow", 1);
    const char *id = json_text_at(http(shop.broker, "GET", "/v1/queries").json, "/queries/0/id");
    http(shop.broker, "PUT", textf("/v1/clients/%s/policy", id),
         requoted("{'throttle': {'message_interval': '1h'},"
                  " 'queue': {'max_messages': 10, 'overflow': 'drop_newest'}}"),
         .status = 200);
    shop_fill(&shop, 0, 50, 1);
    await_client(shop.broker, id, "/matched", "50");
    http(shop.broker, "DELETE", textf("/v1/queries/%s", id), .status = 200);
    expect_contains(ended(query, 0)->err, "the broker has dropped 39 changes");
    shop_close(&shop);
}

Test(weirctl_tables, a_scan_joins_its_changes_and_feeds_an_import)
{
    struct shop shop = shop_open();
    shop_fill(&shop, 0, 2500, 1);
    cr_assert_str_eq(ctl(&shop, 0, "scan", "t", "--where", "n = 7", "--columns", "S, price,n")->out,
                     "_key  S  price  n\n7     x  NULL   7\n");
    const char *scanned =
        ctl(&shop, 0, "scan", "t", "--json", "--limit", "2", "--with_watermark")->out;
    cr_assert_eq(text_count(scanned, "\n"), 3);
    const char *watermark = json_text_at(json_of(strrchr(scanned, '{')), "/watermark");

    const char *all = ctl(&shop, 0, "scan", "t", "--json")->out;
    expect_json(json_of(feed(&shop, all, 0, "import", "t", "--skip_unchanged", "--json")->out), "",
                "{'imported':2500,'changed':0,'complete':true}");
    shop_put(&shop, "7", NULL);
    struct json_object *event =
        json_of(ctl(&shop, 0, "changes", "t", "--watermark", watermark, "--once", "--json")->out);
    expect_json(event, "/old_entry", "{'n':7,'s':'x'}");
    expect_json(event, "/type", "'removed'");
    ctl(&shop, 2, "changes", "t", "--event_types", "deleted");
    ctl(&shop, 2, "scan", "t", "--partitions", "1,x");
    shop_close(&shop);
}

Test(weirctl_tables, changes_outlive_the_broker)
{
    struct shop shop = shop_open();
    struct process *changes = start(&shop, "changes", "t", "--limit", "2");
    process_await(changes, changes->err_path, "following from", 1);
    shop_put(&shop, "a", "{'n':1}");
    process_await(changes, changes->out_path, "created  a", 1);
    broker_kill(shop.broker);
    process_await(changes, changes->err_path, "trying again", 1);
    broker_restart(shop.broker);
    shop_put(&shop, "a", "{'n':2}");
    expect_contains(ended(changes, 0)->out, requoted("updated  a     {'n':2}  {'n':1}\n"));
    cr_assert_eq(text_count(changes->out, "\n"), 3);
    shop_close(&shop);
}

Test(weirctl_import, takes_a_byte_order_mark_crlf_and_blank_lines)
{
    struct shop shop = shop_open();
    const char *path = file_write(
        scratch_folder(), "rows.jsonl",
        requoted("\xEF\xBB\xBF{'id':18446744073709551616, 'price':1.10}\r\n\r\n {'id':'\\u00e9'}"));
    expect_contains(ctl(&shop, 0, "import", "t", path, "--key_column", "id")->out,
                    "imported 2 rows");
    cr_assert_str_eq(keys_of(&shop), "18446744073709551616\né\n");
    expect_contains(ctl(&shop, 0, "scan", "t")->out,
                    requoted("{'id':18446744073709551616, 'price':1.10}\n"));
    expect_contains(ctl(&shop, 1, "import", "t", "missing.jsonl")->err,
                    "missing.jsonl: No such file");
    ctl(&shop, 1, "import", "missing");
    shop_close(&shop);
}

Test(weirctl_import, stops_at_a_bad_line_with_all_before_it_written)
{
    const char *const faults[][2] = {
        {"{'key':'x','row':{'n':'one'}}", "BIGINT"},
        {"{'key':'x/#','row':{}}", "key"},
        {"{'key':'x','row':{'n':1}", "unfinished"},
        {"{'key':'x'}", "no \"row\""},
        {"{'n':1}", "--key_column"},
        {"{'key':'x','row':{},'rows':1}", "\"rows\""},
        {"{'key':'x','row':{},'row':{}}", "repeated"},
        {"{'key':null,'row':{}}", "neither"},
        {"{'key':'x\\u0000y','row':{}}", "\\u0000"},
        {"{'key':'x','row':[]}", "not a JSON object"},
        {"{'key':'caf\xe9','row':{}}", "UTF-8"},
        {"[{'key':'x','row':{}}]", "array"},
        {"{'key':'x','row':{}}{'key':'y','row':{}}", "byte 21"},
        {"{'key':'x','row':{}}\r{'key':'y','row':{}}", "bare CR"},
        {"{'key':'x','row':{'n':NaN}}", "NaN"},
        {"{'key':1.0,'row':{}}", "plain digits"},
    };
    struct shop shop = shop_open();
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const char *input =
            textf("{'key':1,'row':{}}\n\n{'key':2,'row':{}}\n{'key':3,'row':{}}\n%s\n"
                  "{'key':4,'row':{}}\n{'key':5,'row':{}}\nworse\n",
                  faults[i][0]);
        const char *said =
            feed(&shop, input, 1, "import", "t", "--batch_size", textf("%zu", i % 3 + 2))->err;
        expect_contains(said, "standard input: line 5: ");
        expect_contains(said, faults[i][1]);
        expect_contains(said, "the 3 rows before it are imported, and none from there on");
        cr_assert(text_count(said, ": line ") == 1 && !strstr(said, "nothing was"), "%s", said);
        cr_assert_str_eq(keys_of(&shop), "1\n2\n3\n");
        feed(&shop, "{'key':1,'row':null}\n{'key':2,'row':null}\n{'key':3,'row':null}", 0, "import",
             "t");
    }
    shop_close(&shop);
}

Test(weirctl_import, writes_a_slow_pipe_as_it_comes_and_says_where_a_cut_left_it)
{
    struct shop shop = shop_open();
    const char *path = textf("%s/pipe", scratch_folder()),
               *line = requoted("{'key':'a','row':{}}\n");
    cr_assert(!mkfifo(path, 0600));
    int pipe = open(path, O_RDWR | O_CLOEXEC);
    struct process *import = start_at(shop.tap->url, "", "import", "t", path);
    cr_assert_gt(write(pipe, line, strlen(line)), 0);
    for (mono_ns since = clock_now(); !*keys_of(&shop);)
        cr_assert(keep_waiting(since));
    let_time_pass(SECOND);
    cr_assert_gt(write(pipe, line, strlen(line)), 0);
    process_await(import, import->err_path, " rows so far\n", 1);
    shop.tap->budget = 20;
    cr_assert_gt(write(pipe, line, strlen(line)), 0);
    expect_contains(ended(import, 1)->err, "and one more batch may be");
    close(pipe);
    shop_close(&shop);
}
