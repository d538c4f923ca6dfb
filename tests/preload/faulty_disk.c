/* For LD_PRELOAD: makes the store's disk misbehave as the files in $FAULTY_DISK say. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* LMDB writes whole pages, except for the header that ends a commit. */
enum { PAGE_BYTES = 4096 };

static const char *path_of(char path[PATH_MAX], const char *name)
{
    snprintf(path, PATH_MAX, "%s/%s", getenv("FAULTY_DISK"), name);
    return path;
}

static bool is_set(const char *name)
{
    char path[PATH_MAX];
    return !access(path_of(path, name), F_OK);
}

int fdatasync(int fd)
{
    char path[PATH_MAX];
    if (is_set("block-sync"))
        close(creat(path_of(path, "blocked"), 0600));
    while (is_set("block-sync"))
        usleep(1000);
    if (!is_set("fail-sync"))
        return (int)syscall(SYS_fdatasync, fd);
    errno = EIO;
    return -1;
}

ssize_t pwrite(int fd, const void *data, size_t len, off_t offset)
{
    if (len >= PAGE_BYTES || !is_set("fail-header"))
        return syscall(SYS_pwrite64, fd, data, len, offset);
    errno = EIO;
    return -1;
}
