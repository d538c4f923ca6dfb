/* backup: FILE either stays as it was, or becomes a whole copy that is on disk. */
#include "tools/weirctl/call.h"
#include "tools/weirctl/print.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct draft {
    struct job *job;
    const char *path; /* that it is to have */
    FILE *file;
    size_t len;
};

static bool cannot_write(const struct draft *draft)
{
    return job_fail(draft->job, EXIT_FAILURE, "cannot write %s: %s", draft->path, strerror(errno));
}

static bool append(void *context, const void *data, size_t len)
{
    struct draft *draft = context;
    draft->len += len;
    return fwrite(data, 1, len, draft->file) == len || cannot_write(draft);
}

/* A whole copy ends with the SHA-256 of the rest. */
static bool check(const struct draft *draft)
{
    bool is_whole = draft->len > SHA256_DIGEST_LENGTH;
    if (is_whole) {
        uint8_t *all = mmap(NULL, draft->len, PROT_READ, MAP_SHARED, fileno(draft->file), 0);
        if (all == MAP_FAILED)
            return cannot_write(draft);
        uint8_t sum[SHA256_DIGEST_LENGTH];
        size_t len = draft->len - sizeof sum;
        is_whole = SHA256(all, len, sum) && !memcmp(sum, all + len, sizeof sum);
        munmap(all, draft->len);
    }
    return is_whole ||
           job_fail(draft->job, EXIT_FAILURE,
                    "the copy is cut short or changed, so %s was not written", draft->path);
}

static bool download(struct draft *draft)
{
    struct weir_client *client = call_client(draft->job);
    struct weir_error error;
    if (!client)
        return false;
    if (weir_backup(client, append, draft, &error) != WEIR_OK)
        return call_fail(draft->job, &error);
    return fflush(draft->file) || fsync(fileno(draft->file)) ? cannot_write(draft) : check(draft);
}

static bool put_in_place(const struct draft *draft, const char *name)
{
    char *copy = strdup(name);
    int folder = copy ? open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    bool is_synced = folder >= 0 && !rename(name, draft->path) && !fsync(folder);
    free(copy);
    if (folder >= 0)
        close(folder);
    return is_synced;
}

static void show(const struct draft *draft)
{
    if (!job_flag(draft->job, "json")) {
        print_line("wrote %s (%zu bytes)", draft->path, draft->len);
        return;
    }
    struct json_object *json = json_object_new_object();
    json_object_object_add(json, "path", json_object_new_string(draft->path));
    json_object_object_add(json, "bytes", json_object_new_uint64(draft->len));
    print_json(json);
    json_object_put(json);
}

static bool run_backup(struct job *job)
{
    struct draft draft = {.job = job, .path = job->operands[0]};
    struct stat old;
    if (!stat(draft.path, &old) && !S_ISREG(old.st_mode))
        return job_fail(job, EXIT_FAILURE, "%s is not a regular file", draft.path);
    char *name;
    if (asprintf(&name, "%s.partial-XXXXXX", draft.path) < 0)
        return job_no_memory(job);
    int fd = mkstemp(name); /* which only its owner can read */
    bool is_done = false;
    if (fd < 0 || !(draft.file = fdopen(fd, "w+")))
        cannot_write(&draft);
    else if (download(&draft))
        is_done = put_in_place(&draft, name) || cannot_write(&draft);
    if (draft.file)
        fclose(draft.file);
    if (is_done)
        show(&draft);
    else if (fd >= 0)
        unlink(name);
    free(name);
    return is_done;
}

const struct command command_backup = {
    "backup",
    "FILE",
    "Copy the store of a running broker to a file",
    "weirctl backup /var/backups/weir.mdb",
    1,
    1,
    .run = run_backup,
};
