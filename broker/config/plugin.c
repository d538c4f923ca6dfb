#include "broker/config/plugin.h"

#include "broker/config/schema.h"

#include <dlfcn.h>

static const char *fault_of(const struct weir_throttler *throttler, const struct throttlers *set)
{
    const char *name = throttler->name;
    if (!name || !*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
        return "needs a name made of a-z, 0-9 and _";
    if (throttlers_find(set, bytes_str(name)) || schema_is_throttle_option(name))
        return "has a name that is already taken; list each plug-in once, or rename the throttler";
    if (!throttler->ready_at || !throttler->charge)
        return "needs both ready_at and charge";
    if ((unsigned)throttler->unit > WEIR_UNIT_RATE)
        return "has a unit that is not in enum weir_unit";
    if (throttler->state_words > WEIR_MAX_STATE_WORDS)
        return "has more state than WEIR_MAX_STATE_WORDS";
    return set->count == THROTTLERS_MAX ? "is one too many; load fewer plug-ins" : NULL;
}

bool plugin_adopt(struct reader *reader, unsigned line, const char *path,
                  const struct weir_plugin *plugin, struct throttlers *set)
{
    const char *quoted = reader_quote(reader, path);
    if (!plugin)
        return reader_fail(reader, line,
                           "%s is not a plug-in: it must define the symbol weir_plugin", quoted);
    if (plugin->version != WEIR_THROTTLER_VERSION)
        return reader_fail(reader, line,
                           "the plug-in %s is for version %u of weir_throttler.h; rebuild it for "
                           "version %d",
                           quoted, plugin->version, WEIR_THROTTLER_VERSION);
    if (!plugin->count || !plugin->throttlers)
        return reader_fail(reader, line, "the plug-in %s lists no throttlers", quoted);
    for (size_t i = 0; i < plugin->count; i++) {
        const struct weir_throttler *throttler = &plugin->throttlers[i];
        const char *fault = fault_of(throttler, set);
        if (fault)
            return reader_fail(reader, line, "in the plug-in %s, the throttler %s %s", quoted,
                               reader_quote(reader, throttler->name ? throttler->name : ""), fault);
        set->items[set->count++] = throttler;
    }
    return true;
}

bool plugin_load(struct reader *reader, unsigned line, const char *path, struct throttlers *set)
{
    /* Without a slash, dlopen() would search the system's folders. */
    const char *file =
        reader_printf(reader, &reader->scratch, "%s%s", strchr(path, '/') ? "" : "./", path);
    if (!file)
        return false;
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return reader_fail(reader, line,
                           "cannot load a plug-in: %s; its path starts at this file's folder",
                           dlerror());
    struct throttlers grown = *set;
    if (!plugin_adopt(reader, line, path, dlsym(handle, "weir_plugin"), &grown)) {
        dlclose(handle); /* so that a corrected file is read afresh */
        return false;
    }
    *set = grown;
    return true;
}
