/* tables [list], and tables show, create or drop TABLE. */
#include "tools/weirctl/call.h"
#include "tools/weirctl/print.h"
#include "tools/weirctl/sheet.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static bool print_answer(struct job *job, const char *opening, struct weir_value answer,
                         const char *closing)
{
    struct sheet sheet = sheet_start(job);
    sheet_put_value(&sheet, opening, answer);
    buf_append(&sheet.line, bytes_str(closing));
    sheet_end_line(&sheet);
    return sheet_finish(&sheet);
}

static void add_member(struct sheet *sheet, struct weir_value table, const char *name)
{
    struct weir_value value = weir_value_member(table, name);
    if (weir_value_kind(value) == WEIR_NULL)
        sheet_add_text(sheet, "-");
    else
        sheet_add_value(sheet, value);
}

static bool list(struct job *job)
{
    static const struct weir_column shown[] = {
        {"name", NULL}, {"rows", "BIGINT"}, {"topic", NULL}, {"source", NULL}, {"watermark", NULL}};
    struct weir_value tables, table;
    struct weir_error error;
    if (weir_table_list(job->client, &tables, &error) != WEIR_OK)
        return call_fail(job, &error);
    if (job_flag(job, "json"))
        return print_answer(job, "{\"tables\":", tables, "}");
    struct sheet sheet = sheet_start(job);
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        sheet_add_title(&sheet, bytes_str(shown[i].name), shown[i].type);
    for (size_t position = 0; weir_value_next(tables, &position, NULL, &table);) {
        for (size_t i = 0; i < COUNT_OF(shown); i++)
            add_member(&sheet, table, shown[i].name);
        sheet_end_row(&sheet);
    }
    return sheet_finish(&sheet);
}

static void print_members(struct sheet *sheet, struct weir_value object, const char *const *names)
{
    for (; *names; names++) {
        struct weir_value value = weir_value_member(object, *names);
        if (weir_value_kind(value) != WEIR_NULL)
            print_field(*names, "%s", sheet_text_of(sheet, value).data);
    }
}

static bool print_table(struct job *job, struct weir_value table)
{
    if (job_flag(job, "json"))
        return print_answer(job, "", table, "");
    struct sheet sheet = sheet_start(job);
    print_members(&sheet, table,
                  QUERY("name", "topic", "rows", "watermark", "partitions", "source"));
    struct weir_value history = weir_value_member(table, "history");
    print_members(&sheet, history, QUERY("max_age"));
    int64_t max_bytes;
    if (weir_value_int64(weir_value_member(history, "max_bytes"), &max_bytes))
        print_field("max_bytes", "%s", units_format(UNIT_SIZE, (uint64_t)max_bytes).text);
    else
        print_members(&sheet, history, QUERY("max_bytes"));
    putchar('\n');
    sheet_add_title(&sheet, BYTES("column"), NULL);
    sheet_add_title(&sheet, BYTES("type"), NULL);
    struct weir_value columns = weir_value_member(table, "columns"), name, type;
    for (size_t position = 0; weir_value_next(columns, &position, &name, &type);) {
        sheet_add_value(&sheet, name);
        sheet_add_value(&sheet, type);
        sheet_end_row(&sheet);
    }
    return sheet_finish(&sheet);
}

static bool show(struct job *job)
{
    struct weir_value table;
    struct weir_error error;
    if (weir_table_get(job->client, job->operands[1], &table, &error) != WEIR_OK)
        return call_fail(job, &error);
    return print_table(job, table);
}

static bool read_column(struct job *job, const char *operand, struct weir_column *column)
{
    const char *colon = strrchr(operand, ':');
    if (!colon)
        return job_fail(job, EXIT_USAGE, "\"%s\" has no type; write it as in amount:DECIMAL",
                        operand);
    char *name = strdup(operand);
    if (!name)
        return job_no_memory(job);
    char *type = name + (colon - operand);
    *type++ = '\0';
    *column = (struct weir_column){name, type};
    for (; *type; type++)
        *type = (char)toupper((unsigned char)*type);
    return true;
}

static bool create(struct job *job)
{
    size_t count = job->operand_count - 2;
    struct weir_column *columns = calloc(count + 1, sizeof *columns);
    if (!columns)
        return job_no_memory(job);
    for (size_t i = 0; i < count; i++)
        read_column(job, job->operands[i + 2], &columns[i]);
    uint64_t partitions = 0;
    job_number(job, "partitions", UNIT_COUNT, 1, UINT_MAX, &partitions);
    struct weir_definition definition = {
        .topic = job_flag(job, "topic"),
        .columns = columns,
        .column_count = count,
        .partitions = (unsigned)partitions,
        .history_max_age = job_flag(job, "max_age"),
        .history_max_bytes = job_flag(job, "max_bytes"),
    };
    struct weir_value table;
    struct weir_error error;
    const char *name = job->operands[1];
    if (!job->status && !job_flag(job, "replace") &&
        weir_table_get(job->client, name, NULL, NULL) == WEIR_OK)
        job_fail(job, EXIT_FAILURE, "table %s exists; --replace changes its definition", name);
    if (!job->status && weir_table_define(job->client, name, &definition, &table, &error))
        call_fail(job, &error);
    for (size_t i = 0; i < count; i++)
        free((char *)columns[i].name);
    free(columns);
    return !job->status && print_table(job, table);
}

static bool drop(struct job *job)
{
    struct weir_error error;
    if (weir_table_drop(job->client, job->operands[1], &error) != WEIR_OK)
        return call_fail(job, &error);
    struct sheet sheet = sheet_start(job);
    if (sheet.is_json) {
        sheet_put_text(&sheet, "{\"dropped\":", job->operands[1]);
        buf_append_byte(&sheet.line, '}');
        sheet_end_line(&sheet);
    } else {
        print_line("dropped %s", job->operands[1]);
    }
    return sheet_finish(&sheet);
}

static const struct flag create_flags[] = {
    {"topic", "PREFIX", .doc = "create: where its rows are published; by default its name"},
    {"partitions", "N", .doc = "create: 16 by default"},
    {"max_age", "DURATION", .doc = "create: how long changes are kept; 24h by default"},
    {"max_bytes", "SIZE", .doc = "create: how much of them is kept; 1GiB by default"},
    {"replace", .doc = "create: if it exists, change its definition and keep its rows"},
    {0},
};

static const struct action {
    const char *name, *operands;
    size_t min_operands, max_operands;
    bool (*run)(struct job *job);
} actions[] = {
    {"list", "nothing more", 0, 1, list},
    {"show", "TABLE", 2, 2, show},
    {"create", "TABLE COLUMN:TYPE...", 2, SIZE_MAX, create},
    {"drop", "TABLE", 2, 2, drop},
};

static bool run_tables(struct job *job)
{
    const char *name = job->operand_count ? job->operands[0] : "list";
    for (const struct action *action = actions; action < actions + COUNT_OF(actions); action++) {
        if (strcmp(action->name, name) != 0)
            continue;
        if (job->operand_count < action->min_operands || job->operand_count > action->max_operands)
            return job_fail(job, EXIT_USAGE, "tables %s takes %s", name, action->operands);
        for (const struct flag *flag = create_flags; flag->name && action->run != create; flag++)
            if (job_flag(job, flag->name))
                return job_fail(job, EXIT_USAGE, "--%s is for tables create", flag->name);
        return call_client(job) && action->run(job);
    }
    return job_fail(job, EXIT_USAGE, "unknown action %s; expected list, show, create or drop",
                    name);
}

const struct command command_tables = {
    "tables",
    "[ACTION TABLE...]",
    "List tables, or show, create or drop one",
    "weirctl tables create orders status:STRING amount:DECIMAL",
    0,
    SIZE_MAX,
    {create_flags},
    run_tables,
};
