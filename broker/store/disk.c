#include "broker/store/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only address space: the file grows as it is written. */
#define MAP_BYTES ((size_t)1 << 40)

static const struct store_key format_key = {.space = SPACE_META, .a = META_FORMAT};

static int open_env(MDB_env **env, const char *path, unsigned flags)
{
    int error = mdb_env_create(env);
    if (error)
        return error;
    error = mdb_env_set_mapsize(*env, MAP_BYTES);
    if (!error)
        error = mdb_env_open(*env, path, flags | MDB_NOSUBDIR | MDB_NOTLS, S_IRUSR | S_IWUSR);
    if (error) {
        mdb_env_close(*env);
        *env = NULL;
    }
    return error;
}

/* Under another name first, so that a file with the real name is always a whole store. */
static int create(const struct disk *disk)
{
    char *draft;
    if (asprintf(&draft, "%s.new", disk->path) < 0)
        return ENOMEM;
    unlink(draft);
    MDB_env *env = NULL;
    struct view view;
    const uint32_t format = DISK_FORMAT;
    int error = open_env(&env, draft, MDB_NOLOCK);
    if (!error) {
        txn_begin(&view, env, 0);
        txn_put(&view, format_key, bytes_of(&format, sizeof format));
        error = txn_end(&view);
        mdb_env_close(env);
    }
    if (!error && (rename(draft, disk->path) || fsync(disk->folder)))
        error = errno;
    unlink(draft);
    free(draft);
    return error;
}

enum verdict { VERDICT_SOUND, VERDICT_DAMAGED, VERDICT_NEWER, VERDICT_UNREADABLE };

static bool count_entry(void *count, struct store_key key, struct bytes value)
{
    (void)key, (void)value;
    ++*(size_t *)count;
    return true;
}

static enum verdict inspect(const char *path)
{
    MDB_env *env;
    int error = open_env(&env, path, MDB_RDONLY | MDB_NOLOCK);
    if (error)
        return error == MDB_VERSION_MISMATCH        ? VERDICT_NEWER
               : error == EACCES || error == ENOMEM ? VERDICT_UNREADABLE
                                                    : VERDICT_DAMAGED;
    struct view view;
    struct bytes value;
    uint32_t format;
    txn_begin(&view, env, MDB_RDONLY);
    if (!view_get(&view, format_key, &value) || value.len != sizeof format)
        return VERDICT_DAMAGED;
    memcpy(&format, value.data, sizeof format);
    if (format > DISK_FORMAT)
        return VERDICT_NEWER;

    size_t count = 0;
    MDB_stat stat;
    struct store_range all = {.last = store_range_of_space((enum space)UINT8_MAX).last};
    view_scan(&view, all, count_entry, &count);
    bool is_whole = !view.error && !mdb_stat(view.txn, view.map, &stat) && stat.ms_entries == count;
    return is_whole ? VERDICT_SOUND : VERDICT_DAMAGED;
}

/* LMDB trusts its file, and a damaged one can crash its reader: let that be a child process. */
static enum verdict inspect_safely(const char *path)
{
    pid_t child = fork();
    if (!child) {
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

static bool check(const char *path, struct buf *error)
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

static bool lock_folder(struct disk *disk, const char *folder, struct buf *error)
{
    if (!mkdir(folder, S_IRWXU) || errno == EEXIST)
        disk->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (disk->folder >= 0 && !flock(disk->folder, LOCK_EX | LOCK_NB))
        return true;
    if (errno == EWOULDBLOCK)
        buf_printf(error,
                   "data_dir %s is in use by another broker; stop that one, or choose "
                   "another data_dir",
                   folder);
    else
        buf_printf(error, "cannot use data_dir %s: %s", folder, strerrordesc_np(errno));
    return false;
}

/* A new folder is itself an entry that a power loss could undo. */
static void sync_parent(const struct disk *disk)
{
    int parent = openat(disk->folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return;
    fsync(parent);
    close(parent);
}

bool disk_open(struct disk *disk, const char *folder, struct buf *error)
{
    *disk = (struct disk){.folder = -1, .reopening = PTHREAD_RWLOCK_INITIALIZER};
    if (!lock_folder(disk, folder, error))
        return false;
    int code = 0;
    if (asprintf(&disk->path, "%s/" DISK_FILE_NAME, folder) < 0) {
        disk->path = NULL;
        code = ENOMEM;
    } else if (access(disk->path, F_OK) && errno == ENOENT) {
        code = create(disk);
        sync_parent(disk);
    } else if (!check(disk->path, error)) {
        return false;
    }
    if (!code)
        code = open_env(&disk->env, disk->path, 0);
    if (code) {
        buf_printf(error, "cannot open the store in %s: %s", folder, mdb_strerror(code));
        return false;
    }
    chmod(disk->path, S_IRUSR | S_IWUSR); /* a restored backup may have come with wider rights */
    return true;
}

void disk_close(struct disk *disk)
{
    mdb_env_close(disk->env);
    if (disk->folder >= 0)
        close(disk->folder);
    free(disk->path);
}

void disk_reopen(struct disk *disk)
{
    if (pthread_rwlock_trywrlock(&disk->reopening))
        return;
    mdb_env_close(disk->env);
    disk->env = NULL;
    open_env(&disk->env, disk->path, 0);
    pthread_rwlock_unlock(&disk->reopening);
}

int disk_copy(struct disk *disk, int fd)
{
    pthread_rwlock_rdlock(&disk->reopening);
    int error = disk->env ? mdb_env_copyfd2(disk->env, fd, MDB_CP_COMPACT) : MDB_PANIC;
    pthread_rwlock_unlock(&disk->reopening);
    return error;
}
