/* GET /healthz */
#include "broker/api/calls.h"

void health_get(struct http_request *request)
{
    http_respond_static(request, 200, HTTP_JSON, BYTES("{\"status\":\"ok\"}\n"));
}
