/* Reading a backlog back, on the store's thread, a page at a time and one read to a journal. */
#pragma once

#include "broker/keep/journal.h"

/* The flow's `fetch` and `trim`. */
void paging_fetch(struct flow *flow, struct ring *ring);
void paging_trim(struct flow *flow, struct ring *ring, const struct run *run, bool from_back);
/* Brings back the messages of the flights that are next to be sent again, and holds the flow up. */
void paging_fetch_flights(struct journal *journal);

/* With no read under way: starts whichever is needed next. It may free an orphan's journal. */
void paging_carry_on(struct journal *journal);
void paging_cancel(struct journal *journal);
