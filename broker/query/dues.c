#include "broker/query/dues.h"

#include "base/hash.h"

enum { SPARE_DUES = 64 };

struct due {
    struct list link;
    uint64_t number;
    struct msg *msg; /* for a slot, its first value, which holds the key of `hh` */
    struct cell *cell;
    UT_hash_handle hh;
    bool is_listed;
};

void dues_init(struct dues *dues)
{
    *dues = (struct dues){0};
    list_init(&dues->all);
}

static void unlist(struct dues *dues, struct due *due)
{
    if (due->is_listed)
        HASH_DEL(dues->by_topic, due);
    due->is_listed = false;
}

static void due_free(struct dues *dues, struct due *due)
{
    unlist(dues, due);
    list_remove(&due->link);
    dues->count--;
    msg_unref(due->msg);
    cell_unref(due->cell);
    free(due);
}

void dues_fini(struct dues *dues)
{
    LIST_EACH (due, &dues->all, struct due, link)
        due_free(dues, due);
}

void dues_keep_only_slots(struct dues *dues)
{
    if (dues->keeps_only_slots)
        return;
    dues->keeps_only_slots = true;
    LIST_EACH (due, &dues->all, struct due, link)
        if (!due->cell)
            due_free(dues, due);
}

static bool is_waiting(const struct due *due)
{
    return (due->cell ? due->cell->refs : due->msg->refs) > 1;
}

uint64_t dues_oldest(struct dues *dues, uint64_t otherwise)
{
    LIST_EACH (due, &dues->all, struct due, link) {
        if (is_waiting(due))
            return due->number;
        due_free(dues, due);
    }
    return otherwise;
}

/* One that waits long, as for an interval, must not keep alive all that came after it. */
static void sweep(struct dues *dues, const struct flow *flow)
{
    if (dues->count > 2 * (size_t)flow->queued + SPARE_DUES)
        LIST_EACH (due, &dues->all, struct due, link)
            if (!is_waiting(due))
                due_free(dues, due);
}

static bool push_slot(struct dues *dues, struct flow *flow, struct due *due, bool is_urgent)
{
    if (!(due->cell = cell_new(&flow->flows->memory, due->msg)))
        return false;
    cell_seal(due->cell); /* the router is to leave it alone */
    HASH_ADD_KEYPTR(hh, dues->by_topic, due->msg->data, due->msg->topic_len, due);
    due->is_listed = HASH_ADDED(due);
    flow_push_slot(flow, due->cell, (struct grant){0}, is_urgent);
    return true;
}

bool dues_push(struct dues *dues, struct flow *flow, struct msg *line, uint64_t number)
{
    struct treatment treatment = rules_treat(flow->rules, msg_topic(line));
    struct due *due;
    HASH_FIND(hh, dues->by_topic, line->data, line->topic_len, due);
    if (due && treatment.is_conflated && is_waiting(due)) {
        cell_put(due->cell, line);
        return true;
    }
    if (due)
        unlist(dues, due);
    sweep(dues, flow);
    if (treatment.is_conflated || !dues->keeps_only_slots) {
        if (!(due = malloc(sizeof *due)))
            return false;
        *due = (struct due){.number = number, .msg = msg_ref(line)};
        list_append(&dues->all, &due->link);
        dues->count++;
    }
    if (treatment.is_conflated)
        return push_slot(dues, flow, due, treatment.is_priority);
    flow_push(flow, line, (struct grant){0}, treatment.is_priority);
    return true;
}
