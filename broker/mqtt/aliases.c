#include "broker/mqtt/aliases.h"

#include "mqtt/props.h"

/* An alias takes three bytes, and a client should not make the broker remember huge topics. */
enum { SHORTEST_ALIASED = 4, LONGEST_ALIASED = 1024 };

struct alias {
    UT_hash_handle hh;
    uint16_t number, topic_len;
    uint8_t topic[];
};

struct aliases {
    struct alias *in;  /* by number */
    struct alias *out; /* by topic */
    size_t bytes;
};

static void charge(struct client *client, const struct alias *alias, int sign)
{
    size_t bytes = (size_t)sign * (sizeof *alias + alias->topic_len);
    client->aliases->bytes += bytes;
    client->hub->router.flows.memory += bytes;
}

static bool add(struct client *client, bool is_inbound, struct bytes topic, uint16_t number)
{
    if (!client->aliases && !(client->aliases = calloc(1, sizeof *client->aliases)))
        return false;
    struct alias *alias = calloc(1, sizeof *alias + topic.len);
    if (!alias)
        return false;
    alias->number = number;
    alias->topic_len = (uint16_t)topic.len;
    bytes_copy(alias->topic, topic);
    if (is_inbound)
        HASH_ADD(hh, client->aliases->in, number, sizeof number, alias);
    else
        HASH_ADD_KEYPTR(hh, client->aliases->out, alias->topic, topic.len, alias);
    if (!HASH_ADDED(alias)) {
        free(alias);
        return false;
    }
    charge(client, alias, 1);
    return true;
}

static void forget(struct client *client, struct alias **table, struct alias *alias)
{
    charge(client, alias, -1);
    HASH_DEL(*table, alias);
    free(alias);
}

bool aliases_resolve(struct client *client, struct mqtt_publish *publish)
{
    uint16_t number = (uint16_t)mqtt_props_number(publish->props, MQTT_PROP_TOPIC_ALIAS, 0);
    if (number > client->max_aliases_in) {
        client_close(client, MQTT_TOPIC_ALIAS_INVALID,
                     "topic alias %u is over limits.max_topic_aliases", number);
        return false;
    }
    struct alias *known = NULL;
    if (client->aliases)
        HASH_FIND(hh, client->aliases->in, &number, sizeof number, known);
    if (!publish->topic.len) {
        if (known)
            publish->topic = bytes_of(known->topic, known->topic_len);
        else
            client_close(client, MQTT_PROTOCOL_ERROR, "topic alias %u was never set", number);
        return known != NULL;
    }
    if (known)
        forget(client, &client->aliases->in, known);
    if (add(client, true, publish->topic, number))
        return true;
    client_close(client, MQTT_UNSPECIFIED_ERROR, "out of memory");
    return false;
}

struct alias_choice aliases_choose(const struct client *client, struct bytes topic)
{
    struct alias *table = client->aliases ? client->aliases->out : NULL, *known;
    HASH_FIND(hh, table, topic.data, topic.len, known);
    if (known)
        return (struct alias_choice){known->number, false};
    unsigned count = HASH_COUNT(table);
    if (count >= client->max_aliases_out || topic.len < SHORTEST_ALIASED ||
        topic.len > LONGEST_ALIASED)
        return (struct alias_choice){0};
    return (struct alias_choice){(uint16_t)(count + 1), true};
}

void aliases_confirm(struct client *client, struct bytes topic, uint16_t number)
{
    add(client, false, topic, number); /* if this fails, the number is simply given out again */
}

size_t aliases_bytes(const struct client *client)
{
    return client->aliases ? client->aliases->bytes : 0;
}

void aliases_free(struct client *client)
{
    struct aliases *aliases = client->aliases;
    while (aliases && aliases->in)
        forget(client, &aliases->in, aliases->in);
    while (aliases && aliases->out)
        forget(client, &aliases->out, aliases->out);
    free(aliases);
    client->aliases = NULL;
}
