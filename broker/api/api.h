/* The calls that HTTP listeners serve. routes.c lists them, and docs/openapi.yaml describes them.
 */
#pragma once

#include "broker/api/survey.h"
#include "broker/query/query.h"

enum reload { RELOAD_DONE, RELOAD_BAD_CONFIG, RELOAD_NEEDS_RESTART };

/* The context of every route. */
struct api {
    struct hub *hub;
    struct tables *tables;
    struct queries queries;
    struct surveyor surveyor;
    bool is_backing_up;
    enum reload (*reload)(struct api *api, struct buf *error);
};

extern const struct http_route api_routes[];
extern const size_t api_route_count;

static inline struct api *api_of(const struct http_request *request)
{
    return request->context;
}

static inline struct hub *api_hub(const struct http_request *request)
{
    return api_of(request)->hub;
}
