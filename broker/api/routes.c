/* A new call is a row here and an entry in docs/openapi.yaml; a test holds the two together. */
#include "broker/api/calls.h"
#include "broker/dashboard/dashboard.h"

const struct http_route api_routes[] = {
    {"GET", "/v1/clients", HTTP_FOR_ADMIN, listing_get},
    {"GET", "/v1/clients/{id}", HTTP_FOR_ADMIN, clients_get},
    {"DELETE", "/v1/clients/{id}", HTTP_FOR_ADMIN, clients_delete},
    {"GET", "/v1/clients/{id}/policy", HTTP_FOR_ADMIN, overrides_get},
    {"PUT", "/v1/clients/{id}/policy", HTTP_FOR_ADMIN, overrides_put},
    {"DELETE", "/v1/clients/{id}/policy", HTTP_FOR_ADMIN, overrides_delete},
    {"GET", "/v1/overrides", HTTP_FOR_ADMIN, overrides_list},
    {"GET", "/v1/policies", HTTP_FOR_ADMIN, policies_list},
    {"GET", "/v1/explain", HTTP_FOR_ADMIN, policies_explain},
    {"POST", "/v1/reload", HTTP_FOR_ADMIN, policies_reload},
    {"POST", "/v1/publish/{topic...}", HTTP_FOR_ANY_ROLE, publish_post},
    {"GET", "/v1/tables", HTTP_FOR_ADMIN, definitions_list},
    {"GET", "/v1/tables/{table}", HTTP_FOR_ADMIN, definitions_get},
    {"PUT", "/v1/tables/{table}", HTTP_FOR_ADMIN, definitions_put},
    {"DELETE", "/v1/tables/{table}", HTTP_FOR_ADMIN, definitions_delete},
    {"POST", "/v1/tables/{table}/rows", HTTP_FOR_ANY_ROLE, upserts_post},
    {"POST", "/v1/tables/{table}/scan", HTTP_FOR_ANY_ROLE, scans_post},
    {"POST", "/v1/tables/{table}/changes", HTTP_FOR_ANY_ROLE, changes_post},
    {"POST", "/v1/query", HTTP_FOR_ANY_ROLE, queries_post},
    {"GET", "/v1/query", HTTP_FOR_ANY_ROLE, queries_get_events},
    {"GET", "/v1/queries", HTTP_FOR_ADMIN, queries_list},
    {"DELETE", "/v1/queries/{id}", HTTP_FOR_ADMIN, queries_delete},
    {"GET", "/v1/backup", HTTP_FOR_ADMIN, backup_get},
    {"GET", "/v1/stats", HTTP_FOR_ADMIN, stats_get},
    {"GET", "/metrics", HTTP_FOR_ADMIN, metrics_get},
    {"GET", "/healthz", HTTP_FOR_ANYONE, health_get},
    {"GET", "/", HTTP_FOR_ANYONE, dashboard_serve},
    {"GET", "/dashboard/{file...}", HTTP_FOR_ANYONE, dashboard_serve},
};

const size_t api_route_count = COUNT_OF(api_routes);
