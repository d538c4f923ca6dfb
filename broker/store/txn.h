/* One LMDB transaction. Every value carries a checksum, as LMDB has none of its own. */
#pragma once

#include "broker/store/view.h"

#include <lmdb.h>

/* After the first error every call does nothing, so a caller checks once, at the end. */
struct view {
    MDB_txn *txn;
    MDB_dbi map;
    int error; /* an errno or an LMDB code */
};

int txn_begin(struct view *view, MDB_env *env, unsigned flags);
/* Commits unless there was an error, which it returns. */
int txn_end(struct view *view);

void txn_put(struct view *view, struct store_key key, struct bytes value);
void txn_delete(struct view *view, struct store_key key);
void txn_delete_range(struct view *view, struct store_range range);
/* The first entry in the range. */
bool txn_first(struct view *view, struct store_range range, struct store_key *key,
               struct bytes *value);
void txn_fail(struct view *view, int error);
