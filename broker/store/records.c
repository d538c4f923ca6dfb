#include "broker/store/records.h"

#include "broker/store/backlog.h"
#include "broker/store/pack.h"

struct record {
    struct store_key key;
    uint64_t kind, value_len;
};

void records_append(struct buf *group, enum record_kind kind, struct store_key key,
                    const struct bytes *parts, size_t count)
{
    struct record record = {.key = key, .kind = kind};
    for (size_t i = 0; i < count; i++)
        record.value_len += parts[i].len;
    PACK(group, record);
    for (size_t i = 0; i < count; i++)
        buf_append(group, parts[i]);
}

void records_apply(struct view *view, struct bytes group)
{
    for (struct unpacker in = {.rest = group}; in.rest.len && !view->error;) {
        struct record record;
        UNPACK(&in, record);
        struct unpacker value = {.rest = unpack_raw(&in, record.value_len)};
        struct store_range range = {.first = record.key};
        switch (record.kind) {
        case RECORD_PUT:
            txn_put(view, record.key, value.rest);
            break;
        case RECORD_DELETE:
            txn_delete(view, record.key);
            break;
        case RECORD_DELETE_RANGE:
            UNPACK(&value, range.last);
            txn_delete_range(view, range);
            break;
        default:
            backlog_apply(view, value.rest);
        }
    }
}
