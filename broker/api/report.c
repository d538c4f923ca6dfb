#include "broker/api/report.h"

#include "broker/api/reply.h"

struct report {
    struct survey survey;
    struct http_request *request;
    report_writer *answer;
};

static void report_free(void *owner)
{
    struct report *report = owner;
    list_remove(&report->survey.link);
    free(report);
}

static void finish(struct survey *survey, struct surveyor *surveyor)
{
    struct report *report = CONTAINER_OF(survey, struct report, survey);
    const struct totals *totals = surveyor->totals;
    if (totals)
        report->answer(report->request, totals);
    else
        reply_no_memory(report->request);
    report_free(report);
}

void report_start(struct http_request *request, report_writer *answer)
{
    struct report *report = malloc(sizeof *report);
    if (!report) {
        reply_no_memory(request);
        return;
    }
    *report =
        (struct report){{.settles = true, .wants_totals = true, .finish = finish}, request, answer};
    http_defer(request, report_free, report);
    survey_start(&api_of(request)->surveyor, &report->survey);
}
