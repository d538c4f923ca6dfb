/* What a query does in its errand: gathering and sorting rows, and following the change log. */
#pragma once

#include "broker/query/query.h"

void intake_run(struct query *query, mono_ns deadline);
/* Notes how far the snapshot has come. Changes to rows behind it are owed; the rest it will see. */
void intake_mark(struct query *query, row_place place);
