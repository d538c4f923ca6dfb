/* Reading a request's query with the same rows, and so the same errors, as the config file. */
#pragma once

#include "broker/http/http.h"
#include "settings/settings.h"

enum { QUERY_MAX_LIMIT = 1000 };

/* The rows of a struct with `offset` and `limit`. */
#define QUERY_OFFSET(type) SETTING(type, offset, setting_number), .may_be_zero = true
#define QUERY_LIMIT(type) \
    SETTING(type, limit, setting_number), .max = QUERY_MAX_LIMIT, .initial = "100"

/* A const char * that lasts as long as the request. */
extern const struct setting_type query_text;

/*
 * Fills a zeroed struct. A key with an empty value counts as absent. Returns false once it has
 * answered the request with an error.
 */
bool query_read(struct http_request *request, const struct settings_table *table, void *object);
/* The same for a call that takes no query. */
bool query_is_empty(struct http_request *request);
