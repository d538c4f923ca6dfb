#include "broker/keep/keeper.h"

#include "broker/keep/journal.h"
#include "broker/keep/kept_retained.h"
#include "broker/keep/stored_msg.h"
#include "broker/store/pack.h"

enum { KEPT_BUFFER_BYTES = 1024 * 1024 };

static void recycle(struct buf *buf)
{
    if (buf->capacity > KEPT_BUFFER_BYTES)
        buf_fini(buf);
    buf_clear(buf);
}

static void write_backlogs(struct store_writer *writer)
{
    struct keeper *keeper = CONTAINER_OF(writer, struct keeper, backlog_writer);
    for (struct list *link; (link = list_shift(&keeper->changed_journals));)
        journal_write_update(CONTAINER_OF(link, struct journal, changed), &keeper->updates);
    store_update_backlogs(keeper->store, &keeper->batch, &keeper->bodies, &keeper->updates);
    keeper->batch = (struct backlog_batch){.first_serial = keeper_next_serial(keeper)};
    recycle(&keeper->bodies);
    recycle(&keeper->updates);
}

void keeper_init(struct keeper *keeper, struct loop *loop, struct router *router)
{
    *keeper = (struct keeper){
        .loop = loop,
        .router = router,
        .backlog_writer.write = write_backlogs,
        .retained_writer.write = kept_retained_write,
    };
    list_init(&keeper->changed_journals);
    list_init(&keeper->orphans);
}

bool keeper_start(struct keeper *keeper, struct store *store, struct view *view)
{
    keeper->store = store;
    keeper->batch.first_serial = backlog_totals(view).last_serial + 1;
    return kept_retained_restore(keeper, view);
}

bool keeper_stop(struct keeper *keeper)
{
    bool is_saved = !keeper->store || store_flush(keeper->store);
    list_remove(&keeper->backlog_writer.link);
    keeper->store = NULL;
    kept_retained_stop(keeper);
    return is_saved;
}

void keeper_fini(struct keeper *keeper)
{
    LIST_EACH (orphan, &keeper->orphans, struct journal, orphaned)
        journal_free(orphan);
    buf_fini(&keeper->bodies);
    buf_fini(&keeper->updates);
    buf_fini(&keeper->scratch);
}

void keeper_add_message(struct keeper *keeper, struct msg *msg)
{
    uint32_t len = (uint32_t)stored_msg_size(msg);
    PACK(&keeper->bodies, len);
    stored_msg_pack(&keeper->bodies, msg, keeper->loop->wall_offset);
    msg->serial = keeper_next_serial(keeper);
    keeper->batch.message_count++;
    store_expect(keeper->store, len);
}
