/* The figures that weir-source keeps in its tables' source state, in Prometheus's text format. */
#pragma once

#include "broker/table/tables.h"

void source_metrics_put(struct buf *out, const struct tables *tables);
