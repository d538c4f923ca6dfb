#include "tests/sqlserver/engine.h"

#include <regex.h>
#include <stdio.h>
#include <string.h>

/* An object's id is its name here, and so is a type's. */
static const char schema[] =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
    "CREATE TABLE IF NOT EXISTS settings AS SELECT 0 AS version, 0 AS snapshots, 0 AS is_trapped;"
    "CREATE TABLE IF NOT EXISTS tracked (name, min_valid_version);"
    "CREATE TEMP VIEW sys_databases AS SELECT 5 AS database_id, snapshots AS "
    "snapshot_isolation_state FROM settings;"
    "CREATE TEMP VIEW sys_columns AS SELECT t.name AS object_id, c.name, c.cid + 1 AS column_id,"
    " substr(c.type, 1, instr(c.type || '(', '(') - 1) AS system_type_id, c.type AS max_length,"
    " 0 AS scale, c.pk FROM sqlite_schema t, pragma_table_info(t.name) c;"
    "CREATE TEMP VIEW sys_indexes AS SELECT DISTINCT object_id, 1 AS index_id, 1 AS is_primary_key"
    " FROM sys_columns WHERE pk;"
    "CREATE TEMP VIEW sys_index_columns AS SELECT object_id, 1 AS index_id, column_id,"
    " pk AS key_ordinal FROM sys_columns WHERE pk;";

#define NAME "\\[?([a-z_]+)]?"

/* In a replacement, $1 and $2 are the pattern's groups. */
static const struct rule {
    const char *pattern, *replacement;
} rules[] = {
    {"\\[?dbo]?\\.", ""},
    {"sys\\.", "sys_"},
    {"DB_ID\\(\\)", "5"},
    {"TYPE_NAME", ""},
    {"OBJECT_ID\\(\\?\\)", "trim(replace(?, '[dbo].', ''), '[]')"},
    {"CONCAT\\(", "json_array("},
    {"CONVERT\\(n?varchar\\([0-9a-z]+\\), ([tc]\\.\\[[a-z_]+]), 126\\)", "replace($1, ' ', 'T')"},
    {"CONVERT\\(n?varchar\\([0-9a-z]+\\), ([tc]\\.\\[[a-z_]+])\\)", "CAST($1 AS TEXT)"},
    {"CHANGE_TRACKING_CURRENT_VERSION\\(\\)", "(SELECT version FROM settings)"},
    {"CHANGE_TRACKING_MIN_VALID_VERSION(\\(.*\\))",
     "(SELECT min_valid_version FROM tracked WHERE name = $1)"},
    /* Past the retention it raises no error, and just lacks what was cleaned up. */
    {"CHANGETABLE\\(CHANGES " NAME ", ([0-9]+)\\)",
     "(SELECT * FROM changes_$1 WHERE SYS_CHANGE_VERSION >"
     " max($2, (SELECT min_valid_version FROM tracked WHERE name = '$1')))"},
    {"^ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION ON$",
     "UPDATE settings SET snapshots = 1"},
    {"^SET TRANSACTION ISOLATION LEVEL (SNAPSHOT|READ COMMITTED)$", "PRAGMA shrink_memory"},
    {"^CLEAN UP AT NEXT READ$", "UPDATE settings SET is_trapped = 1"},
    {"^CLEAN UP$", "UPDATE tracked SET min_valid_version = (SELECT version FROM settings)"},
    {"^ALTER TABLE " NAME " ENABLE CHANGE_TRACKING$",
     "INSERT INTO tracked SELECT '$1', version FROM settings"},
};

/* Frees `text`. */
static char *rewrite(char *text, const struct rule *rule)
{
    regex_t pattern;
    regcomp(&pattern, rule->pattern, REG_EXTENDED);
    sqlite3_str *out = sqlite3_str_new(NULL);
    const char *rest = text;
    for (regmatch_t found[3]; !regexec(&pattern, rest, 3, found, 0); rest += found[0].rm_eo) {
        sqlite3_str_append(out, rest, found[0].rm_so);
        for (const char *at = rule->replacement; *at; at++) {
            const regmatch_t *group = *at == '$' ? &found[*++at - '0'] : NULL;
            sqlite3_str_append(out, group ? rest + group->rm_so : at,
                               group ? group->rm_eo - group->rm_so : 1);
        }
    }
    sqlite3_str_appendall(out, rest);
    regfree(&pattern);
    sqlite3_free(text);
    return sqlite3_str_finish(out);
}

static int keep_first(void *answer, int count, char **values, char **names)
{
    (void)count, (void)names;
    *(char **)answer = sqlite3_mprintf("%s", values[0]);
    return 1;
}

/* The first value, for sqlite3_free(); NULL if there is no row. */
static char *ask(sqlite3 *db, const char *text)
{
    char *answer = NULL;
    sqlite3_exec(db, text, keep_first, &answer, NULL);
    return answer;
}

static bool holds(sqlite3 *db, const char *text)
{
    char *answer = ask(db, text);
    bool has_row = answer;
    sqlite3_free(answer);
    return has_row;
}

/* Like SQL Server, it gives one row for each key, with the version of its last change. */
static void track(sqlite3 *db, const char *table)
{
    char *question = sqlite3_mprintf(
        "SELECT replace(replace(replace(replace(replace("
        "'CREATE TABLE changes_#(TYPED, SYS_CHANGE_VERSION, UNIQUE (KEYS));"
        "CREATE TRIGGER insert_# AFTER INSERT ON # BEGIN STEP NOTE(new) END;"
        "CREATE TRIGGER update_# AFTER UPDATE ON # BEGIN STEP NOTE(old) NOTE(new) END;"
        "CREATE TRIGGER delete_# AFTER DELETE ON # BEGIN STEP NOTE(old) END;',"
        " 'STEP', 'UPDATE settings SET version = version + 1;'),"
        " 'NOTE(old)', 'REPLACE INTO changes_# SELECT ' || group_concat('old.' || name) || ', "
        "version FROM settings;'),"
        " 'NOTE(new)', 'REPLACE INTO changes_# SELECT ' || group_concat('new.' || name) || ', "
        "version FROM settings;'),"
        " 'TYPED', group_concat(name || ' ' || type)), 'KEYS', group_concat(name)) FROM "
        "pragma_table_info(%Q) WHERE pk",
        table);
    char *script = rewrite(ask(db, question), &(struct rule){"#", table});
    sqlite3_exec(db, script, NULL, NULL, NULL);
    sqlite3_free(script);
    sqlite3_free(question);
}

bool engine_open(struct engine *engine, const char *path)
{
    return !sqlite3_open(path, &engine->db) && !sqlite3_busy_timeout(engine->db, 30000) &&
           !sqlite3_exec(engine->db, schema, NULL, NULL, NULL);
}

/* On a connection of its own, as the real cleanup is a background task. */
static void spring_trap(sqlite3 *db)
{
    struct engine cleaner = {0};
    engine_open(&cleaner, sqlite3_db_filename(db, "main"));
    sqlite3_exec(cleaner.db,
                 "UPDATE tracked SET min_valid_version = (SELECT version FROM settings);"
                 "UPDATE settings SET is_trapped = 0",
                 NULL, NULL, NULL);
    sqlite3_close(cleaner.db);
}

sqlite3_stmt *engine_prepare(struct engine *engine, const char *text)
{
    sqlite3 *db = engine->db;
    char table[64];
    if (strstr(text, "SET TRANSACTION"))
        engine->wants_snapshot = strstr(text, "SNAPSHOT");
    else if (engine->wants_snapshot && !holds(db, "SELECT 1 FROM settings WHERE snapshots"))
        text = "SELECT [snapshot isolation is not allowed in this database]";
    /* At any other level, each statement sees what has been committed by then. */
    if (engine->is_manual_commit && engine->wants_snapshot && sqlite3_get_autocommit(db))
        sqlite3_exec(db, "BEGIN", NULL, NULL, NULL);
    if (strstr(text, "ENABLE CHANGE_TRACKING") && sscanf(text, "ALTER TABLE %63s", table) == 1)
        track(db, table);
    if (strstr(text, "CHANGETABLE") && holds(db, "SELECT 1 FROM settings WHERE is_trapped"))
        spring_trap(db);

    char *translated = sqlite3_mprintf("%s", text);
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        translated = rewrite(translated, &rules[i]);
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(db, translated, -1, &statement, NULL);
    sqlite3_free(translated);
    return statement;
}
