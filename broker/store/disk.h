/* The data folder and the LMDB file in it: creating, locking, checking and opening them. */
#pragma once

#include "base/buf.h"
#include "broker/store/txn.h"

#include <pthread.h>

/* Raise it with any change that an older release would misread, and migrate in disk_open(). */
enum { DISK_FORMAT = 1 };

#define DISK_FILE_NAME "store.mdb"

/* The keys of SPACE_META. */
enum { META_FORMAT, META_BACKLOG };
#define DISK_FORMAT_KEY ((struct store_key){.space = SPACE_META, .a = META_FORMAT})

struct disk {
    MDB_env *env;
    char *path;
    int folder;                 /* holds the lock that keeps a second broker out */
    pthread_rwlock_t reopening; /* read-locked by any other thread that uses `env` */
};

/* Call disk_close() either way. */
bool disk_open(struct disk *disk, const char *folder, struct buf *error);
void disk_close(struct disk *disk);
/* After some failed writes LMDB refuses all work until the file is opened again. */
void disk_reopen(struct disk *disk);
/* Writes a compact, consistent copy. It blocks, and any thread may call it. Returns an error code.
 */
int disk_copy(struct disk *disk, int fd);
/* For the thread that commits. */
uint64_t disk_size(const struct disk *disk);

/* Opens any file as a store is opened. Returns an error code. */
int disk_open_env(MDB_env **env, const char *path, unsigned flags);
