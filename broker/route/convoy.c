#include "broker/route/convoy.h"

#include "broker/route/group.h"

void convoy_add(struct convoy *convoy, struct group *group, struct ring_entry entry)
{
    struct flow_load *load = &convoy->load;
    if (group != convoy->group)
        convoy_dispatch(convoy);
    convoy->group = group;
    convoy->entries[load->count++] = entry;
    if (entry.kind == ENTRY_SLOT) {
        entry.cell->refs++;
        load->slot_count++;
        load->bytes += FLOW_SLOT_BYTES;
    } else {
        load->bytes += msg_ref(entry.msg)->size;
        load->has_qos |= entry.msg->qos > 0;
    }
    if (load->count == CONVOY_MOST_ENTRIES || load->bytes >= CONVOY_MOST_BYTES)
        convoy_deliver(convoy);
}

void convoy_deliver(struct convoy *convoy)
{
    const struct group *group = convoy->group;
    uint32_t takers = 0;
    for (const struct member *member = group->members; member < group->members + group->count;
         member++)
        takers +=
            flow_push_load(&member->subscriber->flow, convoy->entries, convoy->load, member->grant);
    for (const struct ring_entry *entry = convoy->entries;
         entry < convoy->entries + convoy->load.count; entry++) {
        if (entry->kind == ENTRY_SLOT) {
            entry->cell->refs += takers;
            cell_unref(entry->cell);
        } else {
            entry->msg->refs += takers;
            msg_unref(entry->msg);
        }
    }
    convoy->load = (struct flow_load){0};
}
