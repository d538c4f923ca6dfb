/*
 * GET /v1/backup: a copy of the store, and then its SHA-256, which only a whole copy ends with.
 *
 *     store_copy(), on its own thread -> pipe -> fill() -> the peer
 */
#include "broker/api/calls.h"
#include "broker/api/query.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <unistd.h>

enum { READ_END, WRITE_END };

struct backup {
    struct http_request *request;
    struct hub *hub;
    EVP_MD_CTX *digest;
    int pipe[2];
    ev_io readable;
    /* No page is reused while a copy is open, so a peer may not sit on one. */
    struct timer stall;
    pthread_t thread;
    bool has_thread;
    int error; /* the thread's, until it is joined */
};

static void *copy(void *context)
{
    struct backup *backup = context;
    backup->error = store_copy(backup->hub->keeper.store, backup->pipe[WRITE_END]);
    close(backup->pipe[WRITE_END]);
    return NULL;
}

static void join(struct backup *backup)
{
    if (backup->has_thread)
        pthread_join(backup->thread, NULL);
    backup->has_thread = false;
}

static void on_readable(struct ev_loop *ev, ev_io *watcher, int events)
{
    (void)events;
    ev_io_stop(ev, watcher);
    http_stream_wake(CONTAINER_OF(watcher, struct backup, readable)->request);
}

static void on_stall(struct timer *timer, mono_ns now)
{
    (void)now;
    conn_abort(CONTAINER_OF(timer, struct backup, stall)->request->conn,
               "its backup made no progress within limits.http_idle_timeout");
}

static void allow_time(struct backup *backup)
{
    struct loop *loop = backup->hub->loop;
    timer_set(&loop->timers, &backup->stall,
              clock_after(loop->now, backup->hub->config->limits.http_idle_timeout));
}

static enum http_flow finish(struct backup *backup, struct buf *out)
{
    join(backup);
    if (backup->error) {
        log_error(backup->hub->loop->log, "backup_failed", "a backup failed: %s",
                  store_error_text(backup->error));
        return HTTP_FLOW_BROKEN;
    }
    uint8_t sum[EVP_MAX_MD_SIZE];
    unsigned len;
    if (!EVP_DigestFinal_ex(backup->digest, sum, &len))
        return HTTP_FLOW_BROKEN;
    buf_append(out, bytes_of(sum, len));
    const char *user = backup->request->identity.user;
    log_info(backup->hub->loop->log, "backup_taken", "%s took a backup",
             user ? user : "an operator");
    return HTTP_FLOW_END;
}

static enum http_flow fill(void *owner, struct batch *batch, size_t budget)
{
    struct backup *backup = owner;
    uint8_t *at = buf_reserve(&batch->bytes, budget + 1);
    if (!at)
        return HTTP_FLOW_BROKEN;
    ssize_t len = read(backup->pipe[READ_END], at, budget + 1);
    if (!len)
        return finish(backup, &batch->bytes);
    if (len < 0 && errno == EAGAIN) {
        ev_io_start(backup->hub->loop->ev, &backup->readable);
        return HTTP_FLOW_WAIT;
    }
    if (len < 0 || !EVP_DigestUpdate(backup->digest, at, (size_t)len))
        return HTTP_FLOW_BROKEN;
    batch->bytes.len += (size_t)len;
    allow_time(backup);
    return HTTP_FLOW_MORE;
}

static void closed(void *owner)
{
    struct backup *backup = owner;
    api_of(backup->request)->is_backing_up = false;
    timer_cancel(&backup->stall);
    ev_io_stop(backup->hub->loop->ev, &backup->readable);
    close(backup->pipe[READ_END]); /* which ends the copy at its next write */
    join(backup);
    EVP_MD_CTX_free(backup->digest);
    free(backup);
}

static bool start_copying(struct backup *backup)
{
    if (!backup->digest || !EVP_DigestInit_ex(backup->digest, EVP_sha256(), NULL) ||
        pipe2(backup->pipe, O_CLOEXEC))
        return false;
    fcntl(backup->pipe[READ_END], F_SETFL, O_NONBLOCK);
    ev_io_init(&backup->readable, on_readable, backup->pipe[READ_END], EV_READ);
    backup->has_thread = !pthread_create(&backup->thread, NULL, copy, backup);
    if (!backup->has_thread) {
        close(backup->pipe[READ_END]);
        close(backup->pipe[WRITE_END]);
    }
    return backup->has_thread;
}

static struct backup *backup_new(struct http_request *request)
{
    struct backup *backup = malloc(sizeof *backup);
    if (!backup)
        return NULL;
    *backup = (struct backup){.request = request,
                              .hub = api_hub(request),
                              .digest = EVP_MD_CTX_new(),
                              .stall.fire = on_stall};
    if (start_copying(backup))
        return backup;
    EVP_MD_CTX_free(backup->digest);
    free(backup);
    return NULL;
}

void backup_get(struct http_request *request)
{
    static const struct http_source source = {fill, closed};
    if (!query_is_empty(request))
        return;
    if (api_of(request)->is_backing_up) {
        http_respond_error(request, 409, "backup_running", "another backup is being taken");
        return;
    }
    struct backup *backup = backup_new(request);
    if (!backup) {
        http_respond_error(request, 503, "unavailable",
                           "the broker is out of memory, threads or file descriptors");
        return;
    }
    api_of(request)->is_backing_up = true;
    allow_time(backup);
    http_stream(request, 200, "application/octet-stream", &source, backup);
}
