#include "broker/table/scan.h"

#include "broker/table/tables.h"

#include <stdatomic.h>

enum {
    MOST_BLOCKS = 2048,
    MOST_ROWS = 4096, /* found in one sweep, as visiting them takes time too */
    LONGEST_STRIDE = 16,
    MOST_PIECES = 64,
    FEW = 4, /* rows found in a block */
};

/* A thread takes more blocks at a time while that many are this quick. */
#define QUICK_STRIDE (10 * MICROSECOND)

struct finding {
    const struct block *block;
    row_place place;     /* of its first slot */
    uint16_t first, end; /* the slots to look at */
    struct mask rows;
};

static bool is_piece(const struct finding *finding)
{
    return finding->end - finding->first < BLOCK_ROWS;
}

/* Blocks to be sifted, from the front, until there is no time or enough is found. */
struct sweep {
    const struct predicate *where;
    mono_ns deadline;
    size_t wanted, count;
    struct finding *findings;
    _Alignas(64) atomic_size_t taken; /* whoever takes a block finishes it */
    atomic_size_t found;
    atomic_bool is_too_costly;
};

__attribute__((always_inline)) static inline void prefetch_rows(const struct finding *finding)
{
    EACH_SLOT (slot, &finding->rows) {
        __builtin_prefetch(finding->block->rows[slot]);
        __builtin_prefetch((const char *)finding->block->rows[slot] + 64);
    }
}

static size_t sift_blocks(struct sweep *sweep, size_t first, size_t end, struct sieve *sieve)
{
    size_t found = 0;
    for (struct finding *at = &sweep->findings[first]; at < sweep->findings + end; at++) {
        if (at + 1 < sweep->findings + sweep->count)
            predicate_prefetch(sweep->where, at[1].block);
        at->rows = at->block->live;
        if (is_piece(at))
            at->rows = mask_both(at->rows, mask_between(at->first, at->end));
        if (!predicate_sift(sweep->where, at->block, &at->rows, sieve))
            sweep->is_too_costly = true;
        size_t count = mask_count(&at->rows);
        if (count <= FEW) /* the wait for a rare row then overlaps the sifting */
            prefetch_rows(at);
        found += count;
    }
    return found;
}

static void sift_sweep(void *job, struct sieve *sieve)
{
    struct sweep *sweep = job;
    mono_ns now = clock_now();
    size_t stride = 1, first;
    while ((first = atomic_fetch_add(&sweep->taken, stride)) < sweep->count) {
        size_t found = sift_blocks(sweep, first, min_u64(first + stride, sweep->count), sieve);
        mono_ns before = now;
        now = clock_now();
        if (atomic_fetch_add(&sweep->found, found) + found >= sweep->wanted ||
            now >= sweep->deadline || sweep->is_too_costly)
            return;
        stride = now - before < QUICK_STRIDE ? min_u64(2 * stride, LONGEST_STRIDE) : 1;
    }
}

static void run_here(struct tables *tables, struct sweep *sweep)
{
    sift_sweep(sweep, &tables->sieve);
}

static void run_with_crew(struct tables *tables, struct sweep *sweep)
{
    crew_run(&tables->crew, sift_sweep, sweep, &tables->sieve);
}

const char *const executor_names[] = {"caller_runs", "parallel", NULL};

static void (*const executors[])(struct tables *tables, struct sweep *sweep) = {
    [EXECUTOR_CALLER_RUNS] = run_here,
    [EXECUTOR_PARALLEL] = run_with_crew,
};

/* The slot after the piece that starts at `slot`, in a block that has `cost` bytes to be read. */
static size_t end_of_piece(const struct shelf *shelf, size_t slot, uint64_t cost)
{
    uint64_t left = errand_piece(shelf->count, cost);
    for (; left && (slot = mask_next(&shelf->block->live, slot)) < BLOCK_ROWS; left--)
        slot++;
    return slot;
}

static size_t list_blocks(const struct scan *scan, const struct rows *rows, size_t most,
                          struct finding *findings)
{
    size_t count = 0, pieces = 0, readings = scan->readings + predicate_readings(scan->where);
    row_place place = scan->place;
    for (const struct shelf *shelf;
         count < most && pieces < MOST_PIECES && (shelf = rows_seek(rows, &place));) {
        if (scan->partitions && !scan->partitions[place_partition(place)]) {
            place = place_of(place_partition(place) + 1, 0);
            continue;
        }
        size_t first = 0, end = BLOCK_ROWS;
        uint64_t cost = shelf->bytes * readings;
        if (cost > ERRAND_PIECE_BYTES) {
            first = place_in_block(place);
            end = end_of_piece(shelf, first, cost);
            pieces++;
        }
        place -= place_in_block(place);
        if (shelf->count) {
            findings[count].block = shelf->block;
            findings[count].place = place;
            findings[count].first = (uint16_t)first;
            findings[count++].end = (uint16_t)end;
        }
        place += end;
    }
    return count;
}

static bool visit_findings(struct scan *scan, const struct reach *reach, const struct sweep *sweep,
                           scan_visitor *visit, void *context)
{
    size_t count = min_u64(sweep->taken, sweep->count);
    size_t ahead = sweep->found < count * FEW ? FEW : 1;
    for (const struct finding *at = sweep->findings; at < sweep->findings + count; at++) {
        if (at + ahead < sweep->findings + count && !scan->skims)
            prefetch_rows(at + ahead);
        EACH_SLOT (slot, &at->rows)
            if (at->place + slot >= scan->place && reach_has(reach, at->block->rows[slot]) &&
                !visit(context, at->block, at->place + slot)) {
                scan->place = at->place + slot;
                return false;
            }
        scan->place = at->place + at->end;
        if (scan->readings && is_piece(at) && clock_now() >= sweep->deadline + ERRAND_SLICE)
            break;
    }
    return true;
}

enum scan_outcome scan_run(struct scan *scan, const struct reach *reach, mono_ns deadline,
                           size_t wanted, scan_visitor *visit, void *context)
{
    struct finding findings[MOST_BLOCKS];
    /* Listing blocks takes time too, so a small page starts with few. */
    size_t most = min_u64(max_u64(wanted, 1), MOST_BLOCKS);
    do {
        struct sweep sweep = {.where = scan->where,
                              .deadline = deadline,
                              .wanted = min_u64(wanted, MOST_ROWS),
                              .count = list_blocks(scan, &reach->table->rows, most, findings),
                              .findings = findings};
        if (!sweep.count)
            return SCAN_ENDED;
        executors[scan->executor](reach->table->tables, &sweep);
        if (sweep.is_too_costly)
            return SCAN_TOO_COSTLY;
        if (!visit_findings(scan, reach, &sweep, visit, context))
            return SCAN_STOPPED;
        most = min_u64(4 * most, MOST_BLOCKS);
        /* Listing blocks is the loop's work alone, and is wasted on a sweep with no time left. */
    } while (clock_now() + ERRAND_SLICE / 2 < deadline);
    return SCAN_OUT_OF_TIME;
}
