/* What a soak found: for a terminal, for programs, and as a page with plots. */
#pragma once

#include "tools/load/report.h"
#include "tools/load/soak/soak.h"

typedef void results_writer(struct buf *out, const struct soak *soak);
results_writer results_write_text, results_write_json, results_write_html;

/* The figures of one group, named after it. Each kind of group always has the same keys. */
typedef struct report results_figures(const struct soak *soak, size_t group);
results_figures results_of_publishers, results_of_subscribers;
