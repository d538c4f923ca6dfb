#pragma once

#include "base/buf.h"

/*
 * Appends `text` so that it is safe on a terminal and on one line of a log: control characters
 * become \uXXXX and ill-formed bytes U+FFFD.
 */
void escape_text(struct buf *out, struct bytes text);
/* The same between double quotes, with quotes and backslashes escaped: a JSON string. */
void escape_quoted(struct buf *out, struct bytes text);
