#include "client/endpoint.h"

#include <openssl/ssl.h>

enum { TLS_READ_AHEAD_BYTES = 64 * 1024 };

static const struct scheme schemes[] = {
    {"mqtt", "1883", ENDPOINT_MQTT, .tls = false},
    {"mqtts", "8883", ENDPOINT_MQTT, .tls = true},
    {"ws", "80", ENDPOINT_MQTT, .tls = false, .websocket = true},
    {"wss", "443", ENDPOINT_MQTT, .tls = true, .websocket = true},
    {"nats", "4222", ENDPOINT_NATS, .tls = false},
    {"nats+tls", "4222", ENDPOINT_NATS, .tls = true},
    {"redis", "6379", ENDPOINT_REDIS, .tls = false},
    {"rediss", "6379", ENDPOINT_REDIS, .tls = true},
};

static const struct scheme *find_scheme(struct bytes name)
{
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (bytes_equal(name, bytes_str(schemes[i].name)))
            return &schemes[i];
    return NULL;
}

static bool is_port(const char *digits, size_t len)
{
    unsigned long port = strtoul(digits, NULL, 10);
    return len && len < sizeof "65535" && port >= 1 && port <= UINT16_MAX;
}

static bool parse_location(struct endpoint *endpoint, const char *location)
{
    for (const char *c = location; *c; c++)
        if (*c <= ' ' || *c > '~')
            return false;
    bool is_bracketed = *location == '[';
    const char *host = location + is_bracketed;
    size_t host_len = strcspn(host, is_bracketed ? "]" : ":/@");
    if (!host_len || host_len >= sizeof endpoint->host || (is_bracketed && !host[host_len]))
        return false;
    memcpy(endpoint->host, host, host_len);

    const char *rest = host + host_len + is_bracketed;
    struct bytes port = bytes_str(endpoint->scheme->default_port);
    if (*rest == ':') {
        port = bytes_of(++rest, 0);
        port.len = strspn(rest, "0123456789");
        if (!is_port(rest, port.len))
            return false;
        rest += port.len;
    }
    bytes_copy(endpoint->port, port);
    endpoint->authority = bytes_of(location, (size_t)(rest - location));
    endpoint->path = *rest ? rest : "/mqtt";
    return !*rest || (*rest == '/' && (endpoint->scheme->websocket || !rest[1]));
}

bool endpoint_parse(struct endpoint *endpoint, const char *url, struct buf *error)
{
    const char *mark = strstr(url, "://");
    *endpoint = (struct endpoint){.scheme = find_scheme(bytes_of(url, mark ? mark - url : 0))};
    if (mark && endpoint->scheme && parse_location(endpoint, mark + strlen("://")))
        return true;
    buf_printf(error, "the URL is \"%s\"; expected SCHEME://HOST[:PORT], with one of", url);
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        buf_printf(error, "%s %s", i ? "," : "", schemes[i].name);
    return false;
}

static bool prepare_tls(struct endpoint *endpoint, const char *ca_file)
{
    SSL_CTX *tls = endpoint->tls = SSL_CTX_new(TLS_client_method());
    if (!tls)
        return false;
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                              SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(tls, 1);
    SSL_CTX_set_default_read_buffer_len(tls, TLS_READ_AHEAD_BYTES);

    X509_VERIFY_PARAM *expected = SSL_CTX_get0_param(tls);
    return (X509_VERIFY_PARAM_set1_ip_asc(expected, endpoint->host) ||
            X509_VERIFY_PARAM_set1_host(expected, endpoint->host, 0)) &&
           (ca_file ? SSL_CTX_load_verify_file(tls, ca_file)
                    : SSL_CTX_set_default_verify_paths(tls));
}

bool endpoint_resolve(struct endpoint *endpoint, const char *ca_file, struct buf *error)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    int fault = getaddrinfo(endpoint->host, endpoint->port, &hints, &endpoint->address);
    if (fault) {
        buf_printf(error, "cannot find %s: %s", endpoint->host, gai_strerror(fault));
        return false;
    }
    if (endpoint->scheme->tls && !prepare_tls(endpoint, ca_file)) {
        buf_printf(error, "cannot read certificates from %s", ca_file ? ca_file : "the system");
        return false;
    }
    return true;
}

void endpoint_fini(struct endpoint *endpoint)
{
    if (endpoint->address)
        freeaddrinfo(endpoint->address);
    SSL_CTX_free(endpoint->tls);
}
