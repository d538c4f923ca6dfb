#include "broker/store/inspect.h"

#include "broker/store/disk.h"
#include "broker/store/pack.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum verdict { VERDICT_SOUND, VERDICT_DAMAGED, VERDICT_NEWER, VERDICT_UNREADABLE };

/* LMDB's own: its two header pages, and the map in which it lists free pages. */
enum { HEADER_PAGES = 2, FREE_MAP = 0 };

struct census {
    struct view *view;
    size_t page_bytes, count;
    struct store_key last_key;
    uintptr_t last_page;
};

/* A scan reads no key of an inner page. Finding the keys on both sides of it proves that one. */
static bool count_entry(void *context, struct store_key key, struct bytes value)
{
    struct census *census = context;
    uintptr_t page = (uintptr_t)value.data / census->page_bytes;
    if (page != census->last_page &&
        !(view_get(census->view, key, &value) && view_get(census->view, census->last_key, &value)))
        return false;
    census->last_key = key;
    census->last_page = page;
    census->count++;
    return true;
}

static bool has_all_entries(struct view *view, const MDB_stat *stat)
{
    struct census census = {.view = view, .page_bytes = stat->ms_psize};
    struct store_range all = {.last = store_range_of_space((enum space)UINT8_MAX).last};
    view_scan(view, all, count_entry, &census);
    return !view->error && census.count == stat->ms_entries;
}

/* A list is a count, and then that many page numbers, falling. */
static bool count_free_pages(MDB_val list, size_t page_count, size_t *free_count)
{
    struct unpacker in = {.rest = bytes_of(list.mv_data, list.mv_size)};
    size_t count, page;
    UNPACK(&in, count);
    *free_count += count;
    for (size_t above = page_count; count--; above = page) {
        UNPACK(&in, page);
        if (page < HEADER_PAGES || page >= above)
            return false;
    }
    return true;
}

static size_t pages_of(const MDB_stat *stat)
{
    return stat->ms_branch_pages + stat->ms_leaf_pages + stat->ms_overflow_pages;
}

/* Every page is either used or free. A wrong free list would have later writes destroy data. */
static bool has_all_pages(struct view *view, const MDB_stat *stat)
{
    MDB_envinfo info;
    MDB_stat free_stat;
    MDB_cursor *cursor;
    if (mdb_env_info(mdb_txn_env(view->txn), &info) || mdb_stat(view->txn, FREE_MAP, &free_stat) ||
        mdb_cursor_open(view->txn, FREE_MAP, &cursor))
        return false;
    size_t page_count = info.me_last_pgno + 1, free_count = 0;
    for (MDB_val key, list; !mdb_cursor_get(cursor, &key, &list, MDB_NEXT);)
        if (!count_free_pages(list, page_count, &free_count))
            return false;
    return HEADER_PAGES + pages_of(stat) + pages_of(&free_stat) + free_count == page_count;
}

/* It frees nothing, as its process ends next. */
static enum verdict inspect(const char *path)
{
    MDB_env *env;
    int error = disk_open_env(&env, path, MDB_RDONLY | MDB_NOLOCK);
    if (error)
        return error == MDB_VERSION_MISMATCH        ? VERDICT_NEWER
               : error == EACCES || error == ENOMEM ? VERDICT_UNREADABLE
                                                    : VERDICT_DAMAGED;
    struct view view;
    struct bytes value;
    uint32_t format;
    txn_begin(&view, env, MDB_RDONLY);
    if (!view_get(&view, DISK_FORMAT_KEY, &value) || value.len != sizeof format)
        return VERDICT_DAMAGED;
    memcpy(&format, value.data, sizeof format);
    if (format > DISK_FORMAT)
        return VERDICT_NEWER;
    MDB_stat stat;
    bool is_whole = !mdb_stat(view.txn, view.map, &stat) && has_all_entries(&view, &stat) &&
                    has_all_pages(&view, &stat);
    return is_whole ? VERDICT_SOUND : VERDICT_DAMAGED;
}

/* LMDB trusts its file, and a damaged one can crash its reader: let that be a child process. */
static enum verdict inspect_safely(const char *path)
{
    pid_t child = fork();
    if (!child) {
        /* If the broker is killed meanwhile, its child must not keep the next one locked out. */
        closefrom(STDERR_FILENO + 1);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE};
        for (size_t i = 0; i < COUNT_OF(crashes); i++)
            signal(crashes[i], SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        _exit(inspect(path));
    }
    int status;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return VERDICT_UNREADABLE;
    return WIFEXITED(status) ? (enum verdict)WEXITSTATUS(status) : VERDICT_DAMAGED;
}

bool inspect_store(const char *path, struct buf *error)
{
    enum verdict verdict = inspect_safely(path);
    if (verdict == VERDICT_NEWER)
        buf_printf(error,
                   "%s has a newer format than version %d, which this release reads; "
                   "run the release that wrote it",
                   path, DISK_FORMAT);
    else if (verdict == VERDICT_UNREADABLE)
        buf_printf(error,
                   "cannot read %s; check its owner, and any limit on memory or address space",
                   path);
    else if (verdict != VERDICT_SOUND)
        buf_printf(error,
                   "%s is damaged, and was left as it is; put a backup in its place, or "
                   "move it away to start empty",
                   path);
    return verdict == VERDICT_SOUND;
}
