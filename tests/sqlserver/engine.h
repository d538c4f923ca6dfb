/*
 * As much of SQL Server as weir-source uses, modelled on SQLite from Microsoft's documentation of
 * Change Tracking: versions, cleanup and snapshot isolation. Tests steer it with:
 *
 *     ALTER TABLE name ENABLE CHANGE_TRACKING
 *     ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION ON
 *     CLEAN UP               forgets every change so far
 *     CLEAN UP AT NEXT READ  does so just before the next CHANGETABLE, when it hurts most
 */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

struct engine {
    sqlite3 *db;
    bool wants_snapshot, is_manual_commit;
};

bool engine_open(struct engine *engine, const char *path);
/* Gives the SQLite statement that does what the T-SQL does. NULL on failure. */
sqlite3_stmt *engine_prepare(struct engine *engine, const char *text);
