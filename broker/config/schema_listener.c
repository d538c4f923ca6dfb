/* `listeners:` */
#include "broker/config/schema.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_LISTENERS = 256 };

static const char *const protocol_words[] = {"mqtt", "http", NULL};
static const char *const default_addresses[] = {"127.0.0.1:1883", "127.0.0.1:8083"};

static bool parse_port(const char *text, in_port_t *port)
{
    unsigned long value = strtoul(text, NULL, 10);
    *port = htons((uint16_t)value);
    return *text && !text[strspn(text, "0123456789")] && value <= UINT16_MAX;
}

/* Names are not looked up: what a listener exposes must not depend on DNS. */
static bool parse_address(const char *text, struct listener_config *listener, in_port_t *port)
{
    char host[INET6_ADDRSTRLEN + 2];
    const char *colon = strrchr(text, ':');
    size_t len = colon ? (size_t)(colon - text) : 0;
    if (!len || len >= sizeof host || !parse_port(colon + 1, port))
        return false;
    snprintf(host, sizeof host, "%.*s", (int)len, text);
    if (host[0] == '[' && host[len - 1] == ']') {
        struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = *port};
        host[len - 1] = '\0';
        if (inet_pton(AF_INET6, host + 1, &v6.sin6_addr) != 1)
            return false;
        memcpy(&listener->socket_address, &v6, sizeof v6);
        listener->is_loopback = IN6_IS_ADDR_LOOPBACK(&v6.sin6_addr);
        return true;
    }
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = *port};
    if (inet_pton(AF_INET, strcasecmp(host, "localhost") ? host : "127.0.0.1", &v4.sin_addr) != 1)
        return false;
    memcpy(&listener->socket_address, &v4, sizeof v4);
    listener->is_loopback = ntohl(v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    return true;
}

static const char *check_origin(const char *text)
{
    const char *host = strstr(text, "://");
    if (host && host != text && host[3] && !strpbrk(host + 3, "/?#* "))
        return NULL;
    return "expected an origin such as \"https://app.example.com\", with no wildcard, path or "
           "final /";
}

static const char *check_host(const char *text)
{
    return strpbrk(text, "/* ") ? "expected a host name such as weir.example.com" : NULL;
}

static const struct setting tls_rows[] = {
    {SETTING(struct tls_config, cert, setting_path), .is_required = true,
     .doc = "The PEM file with the server's certificate and its chain."},
    {SETTING(struct tls_config, key, setting_path), .is_required = true,
     .doc = "The PEM file with the certificate's private key."},
    {SETTING(struct tls_config, client_ca, setting_path),
     .doc = "Asks for client certificates, signed by an authority in this PEM file."},
};

static const struct settings_table tls_table = SETTINGS_TABLE(struct tls_config, tls_rows, NULL);

#define LISTENER(field, type) SETTING(struct listener_config, field, type)

static const struct setting listener_rows[] = {
    {LISTENER(protocol, setting_choice), .words = protocol_words, .initial = "mqtt",
     .doc = "With http: the API, the dashboard, /metrics and MQTT over WebSocket."},
    {LISTENER(address, setting_text),
     .doc = "The IP address and port; 127.0.0.1:1883 for mqtt and 127.0.0.1:8083 for http."},
    {LISTENER(name, setting_text), .doc = "For policies to match; the address if left out."},
    {LISTENER(tls, setting_optional), .table = &tls_table, .doc = "Turns on TLS."},
    {LISTENER(allowed_origins, setting_list), .item = &setting_text, .check = check_origin,
     .doc = "Other sites whose pages may use this listener."},
    {LISTENER(allowed_hosts, setting_list), .item = &setting_text, .check = check_host,
     .doc = "Other Host names that a loopback listener answers to."},
};

static bool finish_listener(struct reader *reader, const struct node *node, void *object)
{
    struct config_whole *whole = schema_whole(reader);
    struct listener_config *listener = object;
    if (!listener->address)
        listener->address = default_addresses[listener->protocol];
    in_port_t port;
    if (!parse_address(listener->address, listener, &port))
        return reader_fail(reader, node_line_of(node, "address"),
                           "address is %s; expected an IP address and a port, such as "
                           "127.0.0.1:1883, 0.0.0.0:1883 or \"[::1]:1883\"",
                           reader_quote(reader, listener->address));
    const char *http_key = listener->allowed_origins.count ? "allowed_origins"
                           : listener->allowed_hosts.count ? "allowed_hosts"
                                                           : NULL;
    if (http_key && listener->protocol != PROTOCOL_HTTP)
        return reader_fail(reader, node_line_of(node, http_key),
                           "%s is for HTTP; add protocol: http, or remove it", http_key);
    whole->config.has_access_rules |= listener->tls && listener->tls->client_ca;
    if (!listener->name) {
        listener->name = listener->address;
        /* Several may ask for a free port; a port that is really shared is reported later. */
        if (names_find(&whole->listeners, bytes_str(listener->name)))
            return true;
    }
    return names_add(reader, &whole->listeners, "listener", node_line_of(node, "name"),
                     listener->name, listener);
}

const struct settings_table schema_listener =
    SETTINGS_TABLE(struct listener_config, listener_rows, finish_listener);

static bool use_default_listeners(struct reader *reader, struct config *config)
{
    size_t count = COUNT_OF(default_addresses);
    struct listener_config *listeners =
        reader_alloc(reader, reader->result, count * sizeof *listeners);
    for (size_t i = 0; listeners && i < count; i++) {
        listeners[i].protocol = (enum protocol)i;
        finish_listener(reader, NULL, &listeners[i]);
    }
    config->listeners = listeners;
    config->listener_count = count;
    return !reader->failed;
}

static bool share_a_port(const struct listener_config *a, const struct listener_config *b)
{
    return strtoul(strrchr(a->address, ':') + 1, NULL, 10) &&
           !memcmp(&a->socket_address, &b->socket_address, sizeof a->socket_address);
}

static bool check_listener(struct reader *reader, const struct node *node,
                           const struct config *config, const struct listener_config *listener)
{
    unsigned line = node_line_of(node, "address");
    for (const struct listener_config *other = config->listeners; other < listener; other++)
        if (share_a_port(listener, other))
            return reader_fail(reader, line, "two listeners use %s; give one another port",
                               listener->address);
    return listener->is_loopback || config->has_access_rules ||
           reader_fail(reader, line,
                       "%s is beyond loopback, and nothing says who may connect; add roles with "
                       "users or tokens, or admit anyone with anonymous: {publish: [\"#\"], "
                       "subscribe: [\"#\"]}, or listen on 127.0.0.1",
                       listener->address);
}

static bool read_listeners(struct reader *reader, const struct setting *row,
                           const struct node *node, void *field)
{
    struct config *config = &schema_whole(reader)->config;
    if (!node)
        return use_default_listeners(reader, config);
    if (node->kind == NODE_LIST && (!node->count || node->count > MAX_LISTENERS))
        return reader_fail(reader, node->line,
                           "listeners has %zu items; list 1 to %d, or remove it for the defaults",
                           node->count, MAX_LISTENERS);
    if (!setting_list.read(reader, row, node, field))
        return false;
    const struct listener_config *listener = config->listeners;
    EACH_CHILD (item, node)
        if (!check_listener(reader, item, config, listener++))
            return false;
    return true;
}

const struct setting_type schema_listeners = {.read = read_listeners, .is_always_read = true};
