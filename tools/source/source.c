#include "tools/source/source.h"

#include "tools/source/logical/stream.h"

#include <poll.h>

struct source source_new(const struct errand *errand, const struct source_config *config)
{
    return (struct source){
        .errand = errand,
        .config = config,
        .log = {.file = stderr, .level = LOG_LEVEL_INFO, .max_lines_per_second = 100},
    };
}

bool source_look(struct source *source)
{
    if (source->db && source->db->dialect->is_file) {
        db_close(source->db);
        source->db = NULL;
    }
    if (!source->db)
        source->db = db_open(source->config, &source->fault);
    shape_fini(&source->shape);
    return source->db && shape_read(&source->shape, source->db, source->config);
}

bool source_wait(struct source *source, int fd, uint64_t span)
{
    struct pollfd fds[] = {{source->errand->stop_fd, POLLIN, 0}, {fd, POLLIN, 0}};
    struct timespec timeout = {(time_t)(span / SECOND), (long)(span % SECOND)};
    ppoll(fds, COUNT_OF(fds), &timeout, NULL);
    return !fds[0].revents || fault_set(&source->fault, FAULT_STOPPED, "stopped");
}

void source_disconnect(struct source *source)
{
    stream_close(source);
    db_close(source->db);
    source->db = NULL;
    sink_fini(&source->sink);
    shape_fini(&source->shape);
    state_fini(&source->state);
}
