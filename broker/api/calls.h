/* The handlers in this folder. Each is in the file that its prefix names. */
#pragma once

#include "broker/api/api.h"

void listing_get(struct http_request *request);

void clients_get(struct http_request *request);
void clients_delete(struct http_request *request);

void overrides_get(struct http_request *request);
void overrides_put(struct http_request *request);
void overrides_delete(struct http_request *request);
void overrides_list(struct http_request *request);

void policies_list(struct http_request *request);
void policies_explain(struct http_request *request);
void policies_reload(struct http_request *request);

void definitions_list(struct http_request *request);
void definitions_get(struct http_request *request);
void definitions_put(struct http_request *request);
void definitions_delete(struct http_request *request);

void upserts_post(struct http_request *request);
void scans_post(struct http_request *request);
void changes_post(struct http_request *request);

void queries_post(struct http_request *request);
void queries_get_events(struct http_request *request);
void queries_list(struct http_request *request);
void queries_delete(struct http_request *request);

void publish_post(struct http_request *request);
void backup_get(struct http_request *request);
void stats_get(struct http_request *request);
void metrics_get(struct http_request *request);
void health_get(struct http_request *request);
