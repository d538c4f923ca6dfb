#include "broker/store/txn.h"

#include "base/hash.h"

#include <endian.h>

typedef uint32_t checksum;

/* Trailing zero numbers are left off, which keeps the order. */
struct packed_key {
    uint8_t data[1 + 3 * sizeof(uint64_t)];
    MDB_val val;
};

static MDB_val *pack_key(struct packed_key *packed, struct store_key key)
{
    const uint64_t numbers[] = {htobe64(key.a), htobe64(key.b), htobe64(key.c)};
    size_t count = key.c ? 3 : key.b ? 2 : key.a ? 1 : 0;
    packed->data[0] = (uint8_t)key.space;
    memcpy(packed->data + 1, numbers, sizeof numbers);
    packed->val = (MDB_val){1 + count * sizeof *numbers, packed->data};
    return &packed->val;
}

static struct store_key unpack_key(MDB_val val)
{
    uint64_t numbers[3] = {0};
    const uint8_t *data = val.mv_data;
    memcpy(numbers, data + 1, min_u64(val.mv_size - 1, sizeof numbers));
    return (struct store_key){data[0], be64toh(numbers[0]), be64toh(numbers[1]),
                              be64toh(numbers[2])};
}

static checksum checksum_of(MDB_val key, struct bytes value)
{
    return (checksum)XXH3_64bits_withSeed(value.data, value.len,
                                          XXH3_64bits(key.mv_data, key.mv_size));
}

void txn_fail(struct view *view, int error)
{
    if (!view->error)
        view->error = error;
}

/* Whether a call found something. Finding nothing is no error. */
static bool has_found(struct view *view, int result)
{
    if (result != MDB_NOTFOUND)
        txn_fail(view, result);
    return result == MDB_SUCCESS;
}

static bool open_value(struct view *view, MDB_val key, MDB_val stored, struct bytes *value)
{
    checksum sum;
    if (key.mv_size && stored.mv_size >= sizeof sum) {
        *value = bytes_of(stored.mv_data, stored.mv_size - sizeof sum);
        memcpy(&sum, value->data + value->len, sizeof sum);
        if (sum == checksum_of(key, *value))
            return true;
    }
    txn_fail(view, MDB_CORRUPTED);
    return false;
}

int txn_begin(struct view *view, MDB_env *env, unsigned flags)
{
    *view = (struct view){0};
    view->error = env ? mdb_txn_begin(env, NULL, flags, &view->txn) : MDB_PANIC;
    if (!view->error)
        view->error = mdb_dbi_open(view->txn, NULL, 0, &view->map);
    return view->error;
}

int txn_end(struct view *view)
{
    if (!view->error)
        return mdb_txn_commit(view->txn);
    mdb_txn_abort(view->txn);
    return view->error;
}

bool view_has_failed(const struct view *view)
{
    return view->error != 0;
}

bool view_get(struct view *view, struct store_key key, struct bytes *value)
{
    struct packed_key packed;
    MDB_val stored;
    return !view->error &&
           has_found(view, mdb_get(view->txn, view->map, pack_key(&packed, key), &stored)) &&
           open_value(view, packed.val, stored, value);
}

void txn_put(struct view *view, struct store_key key, struct bytes value)
{
    struct packed_key packed;
    checksum sum = checksum_of(*pack_key(&packed, key), value);
    MDB_val stored = {.mv_size = value.len + sizeof sum};
    if (!view->error)
        view->error = mdb_put(view->txn, view->map, &packed.val, &stored, MDB_RESERVE);
    if (!view->error)
        memcpy(bytes_copy(stored.mv_data, value), &sum, sizeof sum);
}

void txn_delete(struct view *view, struct store_key key)
{
    struct packed_key packed;
    if (!view->error)
        has_found(view, mdb_del(view->txn, view->map, pack_key(&packed, key), NULL));
}

/* Steps through a range in either direction. */
struct walk {
    struct view *view;
    MDB_cursor *cursor;
    struct packed_key start, end;
    bool is_backwards;
    MDB_val key, stored;
};

static bool move(struct walk *walk, MDB_cursor_op op)
{
    return !walk->view->error &&
           has_found(walk->view, mdb_cursor_get(walk->cursor, &walk->key, &walk->stored, op));
}

static int compare(const struct walk *walk, const MDB_val *other)
{
    return mdb_cmp(walk->view->txn, walk->view->map, &walk->key, other);
}

static bool is_within(const struct walk *walk)
{
    int order = compare(walk, &walk->end.val);
    return walk->is_backwards ? order >= 0 : order <= 0;
}

static bool walk_start(struct walk *walk, struct view *view, struct store_range range,
                       bool is_backwards)
{
    *walk = (struct walk){.view = view, .is_backwards = is_backwards};
    walk->key = *pack_key(&walk->start, is_backwards ? range.last : range.first);
    pack_key(&walk->end, is_backwards ? range.first : range.last);
    if (!view->error)
        view->error = mdb_cursor_open(view->txn, view->map, &walk->cursor);
    bool is_found = move(walk, MDB_SET_RANGE);
    if (is_backwards && (!is_found || compare(walk, &walk->start.val) > 0))
        is_found = move(walk, is_found ? MDB_PREV : MDB_LAST);
    return is_found && is_within(walk);
}

static bool walk_next(struct walk *walk)
{
    return move(walk, walk->is_backwards ? MDB_PREV : MDB_NEXT) && is_within(walk);
}

static void scan(struct view *view, struct store_range range, bool is_backwards,
                 view_visitor *visit, void *context)
{
    struct walk walk;
    struct bytes value;
    bool goes_on = walk_start(&walk, view, range, is_backwards);
    while (goes_on && open_value(view, walk.key, walk.stored, &value))
        goes_on = visit(context, unpack_key(walk.key), value) && walk_next(&walk);
    mdb_cursor_close(walk.cursor);
}

void view_scan(struct view *view, struct store_range range, view_visitor *visit, void *context)
{
    scan(view, range, false, visit, context);
}

void view_scan_backwards(struct view *view, struct store_range range, view_visitor *visit,
                         void *context)
{
    scan(view, range, true, visit, context);
}

bool txn_first(struct view *view, struct store_range range, struct store_key *key,
               struct bytes *value)
{
    struct walk walk;
    bool is_found =
        walk_start(&walk, view, range, false) && open_value(view, walk.key, walk.stored, value);
    if (is_found)
        *key = unpack_key(walk.key);
    mdb_cursor_close(walk.cursor);
    return is_found;
}

void txn_delete_range(struct view *view, struct store_range range)
{
    struct walk walk;
    for (bool is_found = walk_start(&walk, view, range, false); is_found;
         is_found = walk_next(&walk))
        txn_fail(view, mdb_cursor_del(walk.cursor, 0));
    mdb_cursor_close(walk.cursor);
}
