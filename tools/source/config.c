#include "tools/source/config.h"

#include "base/clock.h"
#include "settings/settings.h"

#include <errno.h>
#include <libpq-fe.h>
#include <stdio.h>

const char *const mode_names[] = {"full_load",           "append_only", "delta_timestamp",
                                  "change_data_capture", "xmin",        "change_tracking",
                                  "logical_replication", NULL};

/* Like setting_text, but no message shows the value. */
static bool read_secret(struct reader *reader, const struct setting *row, const struct node *node,
                        void *field)
{
    const char *problem = node->kind != NODE_TEXT || !*node->text ? "must be text, and not empty"
                          : row->check                            ? row->check(node->text)
                                                                  : NULL;
    if (problem)
        return reader_fail(reader, node->line, "%s %s", row->name, problem);
    const char **text = field;
    *text = reader_printf(reader, reader->result, "%s", node->text);
    return *text;
}

static const struct setting_type setting_secret = {.read = read_secret, .size = sizeof(char *)};

static bool read_password_file(struct reader *reader, const struct node *node, const char *path,
                               const char **password)
{
    unsigned line = node_line_of(node, "password_file");
    if (!path)
        return true;
    if (*password)
        return reader_fail(reader, line, "give password or password_file, not both");
    FILE *file = fopen(path, "re");
    if (!file)
        return reader_fail(reader, line, "cannot read %s: %s", path, strerror(errno));
    char text[4096] = "";
    bool is_read = fgets(text, sizeof text, file);
    fclose(file);
    int len = (int)strcspn(text, "\r\n");
    if (!is_read || !len)
        return reader_fail(reader, line, "%s has no password on its first line", path);
    *password = reader_printf(reader, reader->result, "%.*s", len, text);
    return *password;
}

static const char *check_url(const char *text)
{
    if (strchr(text, '@'))
        return "must not hold credentials; use user and password";
    bool is_http = !strncmp(text, "http://", 7) || !strncmp(text, "https://", 8);
    return is_http && !strpbrk(text, " ?#") ? NULL : "must be like \"http://127.0.0.1:8083\"";
}

#define WEIR(field, type) SETTING(struct weir_config, field, type)

static const struct setting weir_rows[] = {
    {WEIR(url, setting_secret), .initial = "http://127.0.0.1:8083", .check = check_url,
     .doc = "An http listener of the broker."},
    {WEIR(user, setting_text), .doc = "A user whose role has admin."},
    {WEIR(password, setting_secret), .doc = "That user's password."},
    {WEIR(password_file, setting_path), .doc = "A file whose first line is the password."},
    {WEIR(ca, setting_path), .doc = "A PEM file with the authority to trust for https."},
    {WEIR(batch_size, setting_number), .unit = UNIT_SIZE, .initial = "1MiB", .max = 1 << 30,
     .doc = "Rows are committed in batches of about this size."},
    {WEIR(timeout, setting_number), .unit = UNIT_DURATION, .initial = "60s", .min = SECOND,
     .doc = "How long the broker may stay silent."},
};

static bool finish_weir(struct reader *reader, const struct node *node, void *object)
{
    struct weir_config *weir = object;
    return read_password_file(reader, node, weir->password_file, &weir->password) &&
           (!weir->user == !weir->password ||
            reader_fail(reader, node_line_of(node, "user"), "user and password go together"));
}

static const struct settings_table weir_table =
    SETTINGS_TABLE(struct weir_config, weir_rows, finish_weir);

static const struct setting quota_rows[] = {
    {SETTING(struct quota_config, per_day, setting_number), .doc = "Events in a day of UTC."},
    {SETTING(struct quota_config, per_month, setting_number), .doc = "Events in a month of UTC."},
};

static bool finish_quota(struct reader *reader, const struct node *node, void *object)
{
    const struct quota_config *quota = object;
    return !node || !quota->per_day != !quota->per_month ||
           reader_fail(reader, node->line, "events_quota takes one of per_day and per_month");
}

static const struct settings_table quota_table =
    SETTINGS_TABLE(struct quota_config, quota_rows, finish_quota);

static const char *check_odbc(const char *text)
{
    bool starts_with_key = text[strspn(text, " ")] > ' ' && (unsigned char)*text < 0x80;
    return starts_with_key && strchr(text, '=')
               ? NULL
               : "must be like \"Driver=SQLite3;Database=shop.db\" or \"DSN=shop\"";
}

/* libpq would take parts of such a password for the host, port or database, and quote those. */
static bool has_stray_at_sign(const char *text)
{
    bool is_uri = !strncmp(text, "postgres://", 11) || !strncmp(text, "postgresql://", 13);
    const char *end = is_uri ? strpbrk(strchr(text, '/') + 2, "@/") : NULL;
    return end && memchr(end + 1, '@', strcspn(end + 1, "?"));
}

/* libpq's own complaint would quote the string. */
static const char *check_postgres(const char *text)
{
    if (has_stray_at_sign(text))
        return "has @ or / within a part of the URI; write %40 or %2F, or use password";
    PQconninfoOption *options = PQconninfoParse(text, NULL);
    const char *problem =
        options ? NULL : "must be a libpq string such as \"host=127.0.0.1 dbname=shop\", or a URI";
    PQconninfoFree(options);
    return problem;
}

static const char *check_slot(const char *text)
{
    size_t len = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return text[len] || len > 63 ? "expected up to 63 of a-z, 0-9 and _" : NULL;
}

/* `plan` is there to find a mode, so it does without one. */
static bool read_mode(struct reader *reader, const struct setting *row, const struct node *node,
                      void *field)
{
    *(enum mode_id *)field = MODE_COUNT;
    return !node || setting_choice.read(reader, row, node, field);
}

static const struct setting_type setting_mode = {.read = read_mode, .is_always_read = true};

#define SOURCE(field, type) SETTING(struct source_config, field, type)

static const struct setting source_rows[] = {
    {SOURCE(table, setting_text), .is_required = true, .doc = "It names the table in Weir."},
    {SOURCE(topic, setting_text), .doc = "The prefix of the rows' topics; the table's name."},
    {SOURCE(odbc, setting_secret), .check = check_odbc, .doc = "An ODBC connection string."},
    {SOURCE(postgres, setting_secret), .check = check_postgres, .doc = "A libpq string."},
    {SOURCE(password, setting_secret), .doc = "The database password."},
    {SOURCE(password_file, setting_path), .doc = "A file whose first line is the password."},
    {SOURCE(from, setting_text), .doc = "The table in the database; the same name as in Weir."},
    {SOURCE(columns, setting_list), .item = &setting_text, .doc = "The columns to copy; all."},
    {SOURCE(key, setting_list), .item = &setting_text, .doc = "What tells rows apart."},
    {SOURCE(where, setting_text), .doc = "A condition on rows, in the database's SQL."},
    {SOURCE(mode, setting_mode), .words = mode_names, .doc = "How changes are found."},
    {SOURCE(timestamp_column, setting_text), .doc = "The column that each change sets."},
    {SOURCE(incrementing_column, setting_text), .doc = "An integer that grows with each row."},
    {SOURCE(slot, setting_text), .check = check_slot, .doc = "The replication slot's name."},
    {SOURCE(publication, setting_text), .doc = "A publication that exists already."},
    {SOURCE(every, setting_number), .unit = UNIT_DURATION, .initial = "5s", .min = MILLISECOND,
     .doc = "The time from the start of one run to the start of the next."},
    {SOURCE(overlap, setting_number), .unit = UNIT_DURATION, .initial = "1m",
     .doc = "How late a commit may be, and still be found without reconciliation."},
    {SOURCE(reconcile_every, setting_number), .unit = UNIT_DURATION, .initial = "1h",
     .unlimited = UNLIMITED, .doc = "The time between full comparisons."},
    {SOURCE(events_quota, setting_struct), .table = &quota_table,
     .doc = "Pauses the source once it has ingested so many rows."},
};

/* Reads a bare name, or one in double quotes, and steps past it. NULL if there is none. */
static const char *take_name(struct reader *reader, const char **text)
{
    char *name = reader_alloc(reader, reader->result, strlen(*text) + 1), *out = name;
    const char *at = *text;
    bool is_quoted = *at == '"';
    for (at += is_quoted; name && *at && (is_quoted || *at != '.'); at++) {
        if (is_quoted && *at == '"' && *++at != '"') {
            is_quoted = false;
            break;
        }
        *out++ = *at;
    }
    *text = at;
    return out == name || is_quoted ? NULL : name;
}

static bool split_from(struct reader *reader, const struct node *node, struct source_config *source)
{
    const char *rest = source->from;
    source->from_schema = "";
    source->from_table = take_name(reader, &rest);
    if (source->from_table && *rest == '.') {
        rest++;
        source->from_schema = source->from_table;
        source->from_table = take_name(reader, &rest);
    }
    return (source->from_table && !*rest) ||
           reader_fail(reader, node_line_of(node, "from"),
                       "from is %s; expected table or schema.table, with double quotes around a "
                       "name that holds a dot",
                       reader_quote(reader, source->from));
}

static bool check_mode(struct reader *reader, const struct node *node, enum mode_id mode)
{
    static const struct {
        const char *key;
        unsigned modes;
        bool is_required;
    } uses[] = {
        {"timestamp_column", 1 << MODE_DELTA_TIMESTAMP | 1 << MODE_CHANGE_DATA_CAPTURE, true},
        {"incrementing_column", 1 << MODE_APPEND_ONLY | 1 << MODE_CHANGE_DATA_CAPTURE, true},
        {"slot", 1 << MODE_LOGICAL_REPLICATION, false},
        {"publication", 1 << MODE_LOGICAL_REPLICATION, false},
    };
    if (mode == MODE_COUNT)
        return reader_fail(reader, node->line, "mode is missing; `weir-source plan` suggests one");
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        bool is_used = uses[i].modes & 1 << mode, is_given = node_value(node, uses[i].key);
        if (is_used && uses[i].is_required && !is_given)
            return reader_fail(reader, node_line_of(node, "mode"), "%s needs %s; add it",
                               mode_names[mode], uses[i].key);
        if (!is_used && !uses[i].is_required && is_given)
            return reader_fail(reader, node_line_of(node, uses[i].key),
                               "%s has no use for %s; remove it", mode_names[mode], uses[i].key);
    }
    return true;
}

static bool finish_source(struct reader *reader, const struct node *node, void *object)
{
    struct source_config *source = object;
    const bool *needs_modes = reader->context;
    if (!source->odbc == !source->postgres)
        return reader_fail(reader, node->line, "a source takes one of odbc and postgres");
    if (source->where && source->publication)
        return reader_fail(reader, node_line_of(node, "where"),
                           "where needs a publication of the source's own; remove publication");
    source->from = source->from ? source->from : source->table;
    source->topic = source->topic ? source->topic : source->table;
    return split_from(reader, node, source) &&
           read_password_file(reader, node, source->password_file, &source->password) &&
           (!*needs_modes || check_mode(reader, node, source->mode));
}

static const struct settings_table source_table =
    SETTINGS_TABLE(struct source_config, source_rows, finish_source);

static const struct setting root_rows[] = {
    {SETTING(struct sources_config, weir, setting_struct), .table = &weir_table,
     .doc = "The broker to write to."},
    {SETTING(struct sources_config, sources, setting_list), .item = &setting_struct,
     .table = &source_table, .is_required = true, .doc = "It lists the tables to copy."},
};

static bool finish_root(struct reader *reader, const struct node *node, void *object)
{
    const struct sources_config *config = object;
    if (!config->source_count)
        return reader_fail(reader, node_line_of(node, "sources"), "sources is empty; add one");
    const struct source_config *source = config->sources;
    EACH_CHILD (item, node_value(node, "sources")) {
        for (const struct source_config *other = config->sources; other < source; other++)
            if (!strcasecmp(other->table, source->table))
                return reader_fail(reader, item->line, "two sources fill the table %s; rename one",
                                   reader_quote(reader, source->table));
        source++;
    }
    return true;
}

static const struct settings_table root_table =
    SETTINGS_TABLE(struct sources_config, root_rows, finish_root);

bool sources_config_load(struct sources_config *config, const char *path, bool needs_modes,
                         struct buf *error)
{
    *config = (struct sources_config){0};
    struct reader reader = {
        .path = path, .error = error, .result = &config->arena, .context = &needs_modes};
    const struct node *root = reader_load_file(&reader);
    bool is_read = root && settings_read(&reader, &root_table, root, config) && !reader.failed;
    reader_fini(&reader);
    return is_read;
}

void sources_config_fini(struct sources_config *config)
{
    arena_fini(&config->arena);
}
