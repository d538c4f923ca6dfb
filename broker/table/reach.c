#include "broker/table/reach.h"

#include "broker/table/tables.h"
#include "mqtt/topic.h"

static bool is_any_denied(const struct rights *rights, struct bytes filter,
                          bool (*meets)(struct bytes denied, struct bytes filter))
{
    struct buf denied = {0};
    rights_list_denied(rights, &denied);
    bool is_denied = denied.failed;
    for (size_t at = 0; !is_denied && at < denied.len; at += strlen((char *)denied.data + at) + 1)
        is_denied = meets(bytes_str((char *)denied.data + at), filter);
    buf_fini(&denied);
    return is_denied;
}

struct reach reach_of(const struct table *table, const struct identity *identity)
{
    struct reach reach = {table, reach_rights(identity), false};
    struct buf *scratch = &table->tables->topic;
    struct bytes filter = table_filter(table, scratch);
    reach.is_whole = !scratch->failed && rights_may_subscribe(&reach.rights, filter) &&
                     !is_any_denied(&reach.rights, filter, topic_overlaps);
    return reach;
}

bool reach_has_any(const struct reach *reach)
{
    struct buf *scratch = &reach->table->tables->topic;
    struct bytes filter = table_filter(reach->table, scratch);
    return reach->is_whole || (!scratch->failed && rights_grant_some_of(&reach->rights, filter) &&
                               !is_any_denied(&reach->rights, filter, topic_covers));
}

bool reach_checks_key(const struct reach *reach, struct bytes key)
{
    struct buf *scratch = &reach->table->tables->topic;
    struct bytes topic = table_topic(reach->table, key, scratch);
    return !scratch->failed && rights_may_subscribe(&reach->rights, topic);
}
