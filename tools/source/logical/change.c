#include "tools/source/logical/change.h"

#include "sql/jtext.h"
#include "tools/source/text.h"

#include <stdlib.h>

/* The log leaves out a large value that an update did not touch. This stands in its place. */
#define UNCHANGED ((struct bytes){NULL, 1})

static bool is_unchanged(struct bytes value)
{
    return !value.data && value.len;
}

static struct bytes take_string(struct wire_reader *in)
{
    struct bytes text = wire_take(in, strnlen((const char *)in->rest.data, in->rest.len));
    wire_take(in, 1);
    return text;
}

void relation_fini(struct relation *relation)
{
    free(relation->places);
    free(relation->old);
    buf_fini(&relation->old_key);
    buf_fini(&relation->stored);
    *relation = (struct relation){.oid = relation->oid};
}

static size_t place_of(const struct shape *shape, struct bytes name)
{
    for (size_t i = 0; i < shape->read_count; i++)
        if (bytes_equal(name, bytes_str(shape->read[i]->name)))
            return i;
    return SIZE_MAX;
}

bool change_describe(struct source *source, struct relation *relation, struct wire_reader *in)
{
    if (wire_take_uint(in, 4) != relation->oid)
        return true;
    take_string(in);  /* schema */
    take_string(in);  /* name */
    wire_take_u8(in); /* replica identity */
    size_t width = wire_take_u16(in), count = source->shape.read_count, found = 0;
    relation_fini(relation);
    relation->places = calloc(width + 1, sizeof *relation->places);
    relation->old = calloc(3 * count, sizeof *relation->old);
    if (!fault_need_memory(&source->fault, relation->places && relation->old))
        return true;
    relation->new = relation->old + count;
    relation->json = relation->new + count;
    for (; relation->width < width; relation->width++) {
        wire_take_u8(in); /* flags */
        relation->places[relation->width] = place_of(&source->shape, take_string(in));
        found += relation->places[relation->width] != SIZE_MAX;
        wire_take(in, 8); /* type and modifier */
    }
    return found == count;
}

bool change_concerns(const struct relation *relation, uint8_t type, struct wire_reader *in)
{
    uint32_t count = 1;
    if (type == 'T') {
        count = wire_take_uint(in, 4);
        wire_take_u8(in); /* options */
    }
    while (count-- && !in->reason)
        if (wire_take_uint(in, 4) == relation->oid)
            return true;
    return false;
}

static void take_tuple(const struct relation *relation, struct wire_reader *in, struct bytes *row)
{
    if (wire_take_u16(in) != relation->width || !row)
        wire_fail(in, MQTT_MALFORMED_PACKET, "a row does not match its table");
    for (size_t i = 0; i < relation->width && !in->reason; i++) {
        uint8_t kind = wire_take_u8(in);
        struct bytes value = kind == 't'   ? wire_take(in, wire_take_uint(in, 4))
                             : kind == 'u' ? UNCHANGED
                                           : bytes_of(NULL, 0);
        if (relation->places[i] != SIZE_MAX)
            row[relation->places[i]] = value;
    }
}

/* Finds each copied value that is still missing in the row that Weir has under the old key. */
static bool recall_unchanged(struct source *source, struct relation *relation, struct bytes old_key)
{
    buf_clear(&relation->stored);
    for (size_t i = 0; i < source->shape.copied_count; i++) {
        relation->json[i] = BYTES("");
        if (!is_unchanged(relation->new[i]))
            continue;
        if (!relation->stored.len && !sink_recall(source, old_key, &relation->stored))
            return false;
        struct bytes label = source->shape.read[i]->label;
        struct bytes wanted = jtext_unquote(bytes_of(label.data, label.len - 1));
        struct jtext_walk walk = jtext_walk(buf_bytes(&relation->stored), '{');
        for (struct bytes name, value; jtext_next(&walk, &name, &value);)
            if (bytes_equal(name, wanted))
                relation->json[i] = value;
        if (!relation->json[i].len)
            return false;
    }
    return true;
}

static bool put_row(struct source *source, struct relation *relation, bool has_old)
{
    for (size_t i = 0; has_old && i < source->shape.read_count; i++)
        if (is_unchanged(relation->new[i]) && relation->old[i].data)
            relation->new[i] = relation->old[i];
    text_set(&relation->old_key, sink_key(source, has_old ? relation->old : relation->new));
    struct bytes old_key = bytes_str(text_of(&relation->old_key)),
                 key = sink_key(source, relation->new);
    if (!fault_need_memory(&source->fault, !relation->old_key.failed) ||
        !recall_unchanged(source, relation, old_key))
        return false;
    if (!bytes_equal(key, old_key))
        sink_put(source, old_key, NULL, NULL);
    sink_put(source, key, relation->new, relation->json);
    return true;
}

bool change_apply(struct source *source, struct relation *relation, uint8_t type,
                  struct wire_reader *in)
{
    if (type == 'T') {
        sink_sweep(source, &(struct keyset){0});
        return true;
    }
    /* An update has the old key only if that changed, or else the whole old row. */
    bool has_old = wire_take_u8(in) != 'N';
    if (has_old)
        take_tuple(relation, in, relation->old);
    if (has_old && type == 'U')
        wire_take_u8(in);
    if (type != 'D')
        take_tuple(relation, in, relation->new);
    if (in->reason)
        return true;
    if (type != 'D')
        return put_row(source, relation, has_old);
    sink_put(source, sink_key(source, relation->old), NULL, NULL);
    return true;
}
