/* `events_quota`: how many rows a source may ingest in a day or a month. */
#pragma once

#include "tools/source/source.h"

/* Brings the state's quota up to date with the config and the calendar. */
void quota_renew(struct source *source);
/* UNLIMITED if there is no quota. */
uint64_t quota_left(const struct source *source);
void quota_spend(struct source *source, uint64_t events);
/* Commits what has been read, and ends the run. Always returns false. */
bool quota_pause(struct source *source);
