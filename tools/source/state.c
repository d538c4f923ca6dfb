#include "tools/source/state.h"

#include "base/escape.h"
#include "sql/jtext.h"
#include "tools/source/text.h"

#include <inttypes.h>
#include <stdlib.h>

#define NUMBER(name, member)                        \
    {                                               \
        name, offsetof(struct state, member), false \
    }
#define TEXT(name, member)                         \
    {                                              \
        name, offsetof(struct state, member), true \
    }
#define COUNTS(prefix, counts)                                                            \
    NUMBER(prefix "ingested", counts.ingested), NUMBER(prefix "changed", counts.changed), \
        NUMBER(prefix "reread", counts.reread), NUMBER(prefix "reconciled", counts.reconciled)
#define LANE(prefix, lane)                                                                \
    TEXT(prefix "position", lane.position), TEXT(prefix "floor", lane.floor),             \
        TEXT(prefix "next_floor", lane.next_floor), TEXT(prefix "awaited", lane.awaited), \
        NUMBER(prefix "next_floor_at_ms", lane.next_floor_at_ms)

static const struct member {
    const char *name;
    size_t offset;
    bool is_text;
} members[] = {
    TEXT("mode", mode),
    TEXT("status", status),
    TEXT("error", error),
    NUMBER("updated_at_ms", updated_at_ms),
    NUMBER("every_ms", every_ms),
    NUMBER("runs", runs),
    COUNTS("", total),
    COUNTS("run_", run),
    NUMBER("run_ms", run_ms),
    TEXT("quota_period", quota.period),
    NUMBER("quota_used", quota.used),
    NUMBER("quota_limit", quota.limit),
    TEXT("fingerprint", fingerprint),
    NUMBER("phase", phase),
    NUMBER("reconciled_at_ms", reconciled_at_ms),
    TEXT("cursor", marks.cursor),
    TEXT("next", marks.next),
    TEXT("after", marks.after),
    LANE("", marks.lanes[0]),
    LANE("second_", marks.lanes[1]),
};

#define EACH_MEMBER(member) \
    for (const struct member *member = members; member < members + COUNT_OF(members); member++)

static void *place_of(const struct state *state, const struct member *member)
{
    return (char *)state + member->offset;
}

void state_write(const struct state *state, struct buf *out)
{
    char separator = '{';
    EACH_MEMBER(member)
    {
        const struct buf *text = member->is_text ? place_of(state, member) : NULL;
        out->failed |= text && text->failed;
        if (text && !text->len)
            continue;
        buf_printf(out, "%c\"%s\":", separator, member->name);
        if (text)
            escape_quoted(out, buf_bytes(text));
        else
            buf_printf(out, "%" PRIu64, *(const uint64_t *)place_of(state, member));
        separator = ',';
    }
    buf_append_byte(out, '}');
}

static bool read_member(void *place, bool is_text, struct bytes value, struct buf *scratch)
{
    if (!is_text) {
        text_set(scratch, value);
        *(uint64_t *)place = strtoull(text_of(scratch), NULL, 10);
    } else if (value.data[0] == '"') {
        text_set(place, jtext_plain(jtext_unquote(value), scratch));
    }
    return !scratch->failed && !(is_text && ((struct buf *)place)->failed);
}

bool state_read(struct state *state, struct bytes json)
{
    state_fini(state);
    struct buf scratch = {0};
    bool has_memory = true;
    struct jtext_walk walk = jtext_walk(json, '{');
    for (struct bytes name, value; jtext_next(&walk, &name, &value);)
        EACH_MEMBER(member)
    if (bytes_equal(name, bytes_str(member->name)))
        has_memory &= read_member(place_of(state, member), member->is_text, value, &scratch);
    buf_fini(&scratch);
    return has_memory;
}

void state_clear_marks(struct state *state)
{
    EACH_MEMBER(member)
    if (member->is_text && member->offset >= offsetof(struct state, marks))
        buf_fini(place_of(state, member));
    state->marks = (struct marks){0};
}

void state_fini(struct state *state)
{
    EACH_MEMBER(member)
    if (member->is_text)
        buf_fini(place_of(state, member));
    *state = (struct state){0};
}
