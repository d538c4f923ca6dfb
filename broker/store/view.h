/* Reading the store as it stood at one commit. Values are borrowed until the visit or job ends. */
#pragma once

#include "broker/store/key.h"

struct view;

/* Returns false to stop. */
typedef bool view_visitor(void *context, struct store_key key, struct bytes value);

bool view_get(struct view *view, struct store_key key, struct bytes *value);
void view_scan(struct view *view, struct store_range range, view_visitor *visit, void *context);
void view_scan_backwards(struct view *view, struct store_range range, view_visitor *visit,
                         void *context);
/* Whether any read so far went wrong, and so may have missed something. */
bool view_has_failed(const struct view *view);
