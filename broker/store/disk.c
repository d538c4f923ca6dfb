#include "broker/store/disk.h"

#include "broker/store/inspect.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only address space: the file grows as it is written. */
#define MAP_BYTES ((size_t)1 << 40)

int disk_open_env(MDB_env **env, const char *path, unsigned flags)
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
    int error = disk_open_env(&env, draft, MDB_NOLOCK);
    if (!error) {
        txn_begin(&view, env, 0);
        txn_put(&view, DISK_FORMAT_KEY, bytes_of(&format, sizeof format));
        error = txn_end(&view);
        mdb_env_close(env);
    }
    if (!error && (rename(draft, disk->path) || fsync(disk->folder)))
        error = errno;
    unlink(draft);
    free(draft);
    return error;
}

/* A new folder is itself an entry that a power loss could undo. */
static void sync_folder(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    fsync(folder);
    close(folder);
}

/* With its parents. On failure errno says why. */
static bool make_folder(const char *path)
{
    if (!access(path, F_OK))
        return true;
    char *copy = errno == ENOENT && *path ? strdup(path) : NULL;
    const char *parent = copy ? dirname(copy) : NULL;
    bool is_made = parent && strcmp(parent, path) != 0 && make_folder(parent) &&
                   (!mkdir(path, S_IRWXU) || errno == EEXIST);
    if (is_made)
        sync_folder(parent);
    free(copy);
    return is_made;
}

/* A broker that has just been killed takes a moment to let go. */
static bool take_lock(int folder)
{
    enum { TRIES = 50, PAUSE_MICROSECONDS = 10000 };
    for (int i = 1; flock(folder, LOCK_EX | LOCK_NB); i++) {
        if (errno != EWOULDBLOCK || i == TRIES)
            return false;
        usleep(PAUSE_MICROSECONDS);
    }
    return true;
}

static bool lock_folder(struct disk *disk, const char *folder, struct buf *error)
{
    if (make_folder(folder))
        disk->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (disk->folder >= 0 && take_lock(disk->folder))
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
    } else if (!inspect_store(disk->path, error)) {
        return false;
    }
    if (!code)
        code = disk_open_env(&disk->env, disk->path, 0);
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
    disk_open_env(&disk->env, disk->path, 0);
    pthread_rwlock_unlock(&disk->reopening);
}

int disk_copy(struct disk *disk, int fd)
{
    pthread_rwlock_rdlock(&disk->reopening);
    int error = disk->env ? mdb_env_copyfd2(disk->env, fd, MDB_CP_COMPACT) : MDB_PANIC;
    pthread_rwlock_unlock(&disk->reopening);
    return error;
}

uint64_t disk_size(const struct disk *disk)
{
    MDB_envinfo info;
    MDB_stat stat;
    if (!disk->env || mdb_env_info(disk->env, &info) || mdb_env_stat(disk->env, &stat))
        return 0;
    return (info.me_last_pgno + 1) * stat.ms_psize;
}
