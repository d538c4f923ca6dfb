/* What logical_replication keeps in PostgreSQL: a slot, and a publication unless one is named. */
#pragma once

#include "tools/source/source.h"

/* A place in PostgreSQL's log. */
typedef uint64_t lsn;

struct lsn_text {
    char text[sizeof "FFFFFFFF/FFFFFFFF"];
};

/* 0 if the text is none. */
lsn lsn_parse(const char *text);
struct lsn_text lsn_format(lsn place);

struct slot_name {
    char text[64];
};

struct slot_name slot_name(struct source *source);
/* Appends why the server or the table cannot be replicated, if so. */
void slot_check(struct source *source, struct buf *why);
/* Whether the slot and the publication still hold every change after `cursor`. */
bool slot_reaches(struct source *source, lsn cursor);
/* Makes the publication afresh, and drops the old slot. */
void slot_prepare(struct source *source);
/* Drops both. Returns whether there was a slot. */
bool slot_drop(struct source *source);

/*
 * Creates a slot, and returns a connection whose transaction sees exactly what was committed before
 * `*start`. A temporary slot ends with the connection, and keeps no stream waiting on open writers.
 */
struct db *slot_create(struct source *source, bool is_temporary, lsn *start);
