#include "broker/http/origin.h"

#include "broker/http/text.h"

#include <arpa/inet.h>

struct site {
    struct bytes name, port;
};

static struct site site_of(struct bytes authority, struct bytes usual_port)
{
    const uint8_t *colon = authority.len ? memrchr(authority.data, ':', authority.len) : NULL;
    if (!colon || authority.data[authority.len - 1] == ']')
        return (struct site){authority, usual_port};
    size_t len = (size_t)(colon - authority.data);
    return (struct site){bytes_of(authority.data, len), bytes_skip(authority, len + 1)};
}

/* Returns false unless it is an HTTP or HTTPS origin. */
static bool read_origin(struct bytes origin, struct site *site, struct bytes *usual_port)
{
    bool is_https = text_take(&origin, BYTES("https://"));
    if (!is_https && !text_take(&origin, BYTES("http://")))
        return false;
    *usual_port = is_https ? BYTES("443") : BYTES("80");
    *site = site_of(origin, *usual_port);
    return true;
}

static bool is_loopback(struct bytes name)
{
    const struct bytes domain = BYTES(".localhost"); /* RFC 6761 */
    char text[INET_ADDRSTRLEN] = {0};
    uint8_t address[4];
    if (name.len < sizeof text) {
        bytes_copy(text, name);
        if (inet_pton(AF_INET, text, address) == 1)
            return address[0] == 127;
    }
    return text_is(name, BYTES("localhost")) || text_is(name, BYTES("[::1]")) ||
           (name.len > domain.len && text_is(bytes_skip(name, name.len - domain.len), domain));
}

static bool is_listed(const struct strings *list, struct bytes text)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_is(text, bytes_str(list->items[i])))
            return true;
    return false;
}

bool origin_host_is_allowed(const struct listener_config *listener, struct bytes host)
{
    if (!listener->is_loopback && !listener->allowed_hosts.count)
        return true;
    struct bytes name = site_of(host, BYTES("")).name;
    return !host.len || is_loopback(name) || is_listed(&listener->allowed_hosts, name) ||
           is_listed(&listener->allowed_hosts, host);
}

static bool is_same_site(struct site a, struct site b)
{
    return text_is(a.name, b.name) && bytes_equal(a.port, b.port);
}

bool origin_is_allowed(const struct listener_config *listener, struct bytes origin,
                       struct bytes host, bool is_secure)
{
    struct site site;
    struct bytes usual_port;
    if (is_listed(&listener->allowed_origins, origin))
        return true;
    if (!read_origin(origin, &site, &usual_port))
        return false;
    /* Ports are compared rather than schemes, which a proxy hides and MQTT libraries make up. */
    return is_same_site(site, site_of(host, is_secure ? BYTES("443") : usual_port)) ||
           (listener->is_loopback && is_loopback(site.name));
}

bool origin_allows_visit(const struct listener_config *listener, struct visit visit)
{
    return origin_host_is_allowed(listener, visit.host) &&
           (!visit.origin ||
            origin_is_allowed(listener, bytes_str(visit.origin), visit.host, visit.is_secure));
}
