/* Holds the files in config/ and the reference in docs/ to the table of settings. */
#include "broker/config/schema.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

typedef void row_visitor(const char *path, const struct setting *row, void *context);

static void each_row(const struct settings_table *table, const char *prefix, row_visitor *visit,
                     void *context)
{
    struct throttle_table throttle;
    schema_build_throttle_table(&throttle, &throttlers_built_in);
    for (const struct setting *row = table->rows; row < table->rows + table->count; row++) {
        const char *path = textf("%s%s", prefix, row->name);
        const struct settings_table *inner =
            row->type == &schema_throttle ? &throttle.table : row->table;
        visit(path, row, context);
        if (inner)
            each_row(inner, textf("%s.", path), visit, context);
    }
}

/* Appends "\nlimits.max_keepalive=unlimited\n" and so on, for each key below `node`. */
static void flatten(const struct node *node, const char *prefix, struct buf *out)
{
    EACH_CHILD (child, node) {
        if (child->key)
            buf_printf(out, "\n%s%s=%s\n", prefix, child->key, child->text ? child->text : "");
        flatten(child, child->key ? textf("%s%s.", prefix, child->key) : prefix, out);
    }
}

/* The keys of a config, which must be a valid one. */
static char *keys_of(struct bytes yaml)
{
    struct buf error = {0}, keys = {0};
    struct config *config = config_parse(yaml, "weir.yaml", &error);
    cr_assert(config, "%.*s", BYTES_ARG(buf_bytes(&error)));
    config_free(config);
    struct reader reader = {.error = &error};
    flatten(reader_load_yaml(&reader, yaml), "", &keys);
    reader_fini(&reader);
    return scratch_copy(scratch_take(&keys));
}

static void expect_key(const char *path, const struct setting *row, void *keys)
{
    const char *wanted = textf("\n%s=%s", path, row->initial ? textf("%s\n", row->initial) : "");
    cr_expect(strstr(keys, wanted), "config/weir.yaml lacks %s", wanted + 1);
}

Test(config_files, the_annotated_file_shows_every_setting_with_its_default)
{
    struct buf uncommented = {0};
    for (const char *at = file_read(SOURCE_FOLDER "/config/weir.yaml"); *at; at++) {
        buf_append_byte(&uncommented, (uint8_t)*at);
        at += strncmp(at, "\n# ", 3) ? 0 : 2;
    }
    each_row(&schema_root, "", expect_key, keys_of(scratch_take(&uncommented)));
}

/* A listener's keys are checked apart, as the default is a list. */
static void expect_default_if_set(const char *path, const struct setting *row, void *keys)
{
    if (strstr(keys, textf("\n%s=", path)) && strncmp(path, "listeners", strlen("listeners"))) {
        cr_expect(row->initial || row->type == &setting_struct, "%s has no default", path);
        expect_key(path, row, keys);
    }
}

Test(config_files, the_annotated_file_as_it_stands_changes_nothing)
{
    struct bytes yaml = bytes_str(file_read(SOURCE_FOLDER "/config/weir.yaml"));
    each_row(&schema_root, "", expect_default_if_set, keys_of(yaml));
    struct buf error = {0};
    struct config *config = config_parse(yaml, NULL, &error), *plain = config_load(NULL, &error);
    cr_assert_eq(config->listener_count, plain->listener_count);
    for (size_t i = 0; i < plain->listener_count; i++) {
        cr_assert_str_eq(config->listeners[i].address, plain->listeners[i].address);
        cr_assert_eq(config->listeners[i].protocol, plain->listeners[i].protocol);
    }
    config_free(config);
    config_free(plain);
}

/* Each is loaded from a copy of the tree's layout, whose build/ is the variant under test. */
Test(config_files, every_example_loads)
{
    const char *root = scratch_folder();
    cr_assert(!symlink(PROGRAM_FOLDER, textf("%s/build", root)));
    cr_assert(!mkdir(textf("%s/config", root), 0700));
    glob_t found;
    cr_assert(!glob(SOURCE_FOLDER "/config/*.yaml", 0, NULL, &found) && found.gl_pathc >= 4);
    for (char **path = found.gl_pathv; *path; path++) {
        const char *copy = file_write(textf("%s/config", root), basename(*path), file_read(*path));
        struct buf error = {0};
        struct config *config = config_load(copy, &error);
        cr_assert(config, "%.*s", BYTES_ARG(buf_bytes(&error)));
        config_free(config);
    }
    globfree(&found);
}

static const char *values_of(const struct setting *row)
{
    static const char *const units[] = {"count", "size", "duration", "number"};
    if (row->words) {
        const char *text = textf("`%s`", row->words[0]);
        for (const char *const *word = row->words + 1; *word; word++)
            text = textf("%s, `%s`", text, *word);
        return text;
    }
    if (row->type == &setting_number)
        return textf("%s%s%s%s", units[row->unit],
                     row->min ? textf(" from %s", units_format(row->unit, row->min).text) : "",
                     row->max ? textf(" up to %s", units_format(row->unit, row->max).text) : "",
                     row->unlimited ? ", `unlimited`" : "");
    if (row->type == &schema_filters)
        return "filters";
    if (row->item)
        return "list";
    if (row->table || row->type == &schema_throttle || row->type == &schema_columns)
        return "keys";
    return row->type == &setting_flag   ? "`true`, `false`"
           : row->type == &setting_path ? "path"
                                        : "text";
}

struct reference {
    const char *text;
    size_t rows;
};

static void expect_documented(const char *path, const struct setting *row, void *context)
{
    struct reference *reference = context;
    if (!strncmp(path, "anonymous.", strlen("anonymous.")))
        return;
    const char *initial = row->initial ? textf("`%s`", row->initial) : "";
    const char *line = textf("\n| `%s` | %s | %s | %s |\n", path, values_of(row),
                             row->is_required ? "required" : initial, row->doc);
    cr_expect(strstr(reference->text, line), "docs/configuration.md lacks %s", line + 1);
    reference->rows++;
}

Test(config_files, the_reference_has_exactly_the_rows_of_the_table)
{
    struct reference reference = {file_read(SOURCE_FOLDER "/docs/configuration.md"), 0};
    each_row(&schema_root, "", expect_documented, &reference);
    cr_assert_eq(text_count(reference.text, "\n| `"), reference.rows);
}
