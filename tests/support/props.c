#include "tests/support/props.h"

#include "tests/support/scratch.h"

#include <criterion/criterion.h>

struct mqtt_props props_of(const struct mqtt_prop *list)
{
    struct buf block = {0};
    uint64_t present = 0;
    for (const struct mqtt_prop *prop = list; prop->id; prop++) {
        present |= UINT64_C(1) << prop->id;
        if (prop->id == MQTT_PROP_USER)
            mqtt_props_add_user(&block, prop->name, prop->value);
        else if (prop->value.data)
            mqtt_props_add_bytes(&block, prop->id, prop->value);
        else
            mqtt_props_add_number(&block, prop->id, prop->number);
    }
    return (struct mqtt_props){scratch_take(&block), present};
}

void expect_props(struct mqtt_props props, struct mqtt_props wanted)
{
    for (struct mqtt_prop want; mqtt_props_next(&wanted.raw, &want);) {
        bool found = false;
        struct bytes rest = props.raw;
        for (struct mqtt_prop have; !found && mqtt_props_next(&rest, &have);)
            found = bytes_equal(have.raw, want.raw);
        cr_assert(found, "property %d is not %u \"%.*s\" but %u \"%.*s\"", want.id, want.number,
                  BYTES_ARG(want.value), mqtt_props_number(props, want.id, 0),
                  BYTES_ARG(mqtt_props_bytes(props, want.id)));
    }
}

size_t props_count(struct mqtt_props props, enum mqtt_prop_id id)
{
    size_t count = 0;
    for (struct mqtt_prop prop; mqtt_props_next(&props.raw, &prop);)
        count += prop.id == id;
    return count;
}
