#include "broker/config/names.h"

#include "base/hash.h"
#include "settings/suggest.h"

struct name {
    const void *object;
    unsigned line;
    UT_hash_handle hh;
};

static struct name *find(const struct names *names, struct bytes name)
{
    struct name *entry = NULL;
    if (name.len)
        HASH_FIND(hh, names->entries, name.data, name.len, entry);
    return entry;
}

bool names_add(struct reader *reader, struct names *names, const char *kind, unsigned line,
               const char *name, const void *object)
{
    struct name *entry = find(names, bytes_str(name));
    if (entry)
        return reader_fail(reader, line, "there is already a %s named %s, on line %u; rename one",
                           kind, reader_quote(reader, name), entry->line);
    entry = reader_alloc(reader, reader->result, sizeof *entry);
    if (!entry)
        return false;
    *entry = (struct name){.object = object, .line = line};
    HASH_ADD_KEYPTR(hh, names->entries, name, strlen(name), entry);
    return HASH_ADDED(entry) || reader_fail(reader, 0, "out of memory");
}

const void *names_find(const struct names *names, struct bytes name)
{
    const struct name *entry = find(names, name);
    return entry ? entry->object : NULL;
}

bool names_refuse(struct reader *reader, const struct names *names, const char *kind, unsigned line,
                  const char *name)
{
    struct suggestion suggestion = {.word = name};
    for (const struct name *entry = names->entries; entry; entry = entry->hh.next)
        suggest_offer(&suggestion, entry->hh.key);
    return reader_fail(reader, line, "there is no %s named %s; %s", kind,
                       reader_quote(reader, name), suggest_text(reader, &suggestion));
}

size_t names_count(const struct names *names)
{
    return HASH_COUNT(names->entries);
}

void names_fini(struct names *names)
{
    HASH_CLEAR(hh, names->entries);
}
