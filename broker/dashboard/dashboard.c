#include "broker/dashboard/dashboard.h"

/* With Trusted Types required and no way to make one, the browser parses no string as markup. */
#define CONTENT_SECURITY_POLICY                                                         \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
    "require-trusted-types-for 'script'; trusted-types 'none'"

/* Laid out by files.S. */
extern const struct dashboard_file {
    const char *name;
    const uint8_t *data;
    size_t len;
} dashboard_files[];

static const char *type_of(const char *name)
{
    static const struct {
        const char *extension, *type;
    } types[] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < COUNT_OF(types); i++)
        if (!strcmp(extension, types[i].extension))
            return types[i].type;
    return "application/octet-stream";
}

void dashboard_serve(struct http_request *request)
{
    struct bytes name = request->params[0].len ? request->params[0] : BYTES("index.html");
    const struct dashboard_file *file = dashboard_files;
    while (file->name && !bytes_equal(bytes_str(file->name), name))
        file++;
    if (!file->name) {
        http_respond_error(request, 404, "not_found", "the dashboard has no such file");
        return;
    }
    http_add_header(request, "Content-Security-Policy", CONTENT_SECURITY_POLICY);
    http_respond_static(request, 200, type_of(file->name), bytes_of(file->data, file->len));
}
