/* Calls that answer from the totals, once every flow has been settled. */
#pragma once

#include "broker/api/api.h"

typedef void report_writer(struct http_request *request, const struct totals *totals);

/* Defers the request, and has `answer` answer it. */
void report_start(struct http_request *request, report_writer *answer);
