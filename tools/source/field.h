/* A database's text for a value, as JSON of the column's type in Weir. */
#pragma once

#include "sql/value.h"

/*
 * Appends the value; numbers keep their digits. One that the type cannot hold, such as NaN or an
 * infinite date, is written as null, and the result is false.
 */
bool field_write(struct buf *out, enum sql_type type, struct bytes text);
