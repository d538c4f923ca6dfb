/*
 * Serves the files of web/, which are built into the program. They hold no data, so anyone may have
 * them; the page then calls the API with its user's credentials.
 */
#pragma once

#include "broker/http/http.h"

/* Answers with the file that the route's parameter names, or with the page if it has none. */
void dashboard_serve(struct http_request *request);
