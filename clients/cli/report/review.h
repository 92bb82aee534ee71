#pragma once

#include "clients/cli/report/report.h"

/* A review as the server shows it. An open one may carry `verdict`, of an audit, and `diff`. */
void report_review(struct page *page, struct arena *arena, const json_t *review);
