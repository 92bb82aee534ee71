/* Counts and durations of requests, and Prometheus' text form. Recording takes no lock. */
#pragma once

#include "coordinator/api/http/http.h"

struct metrics {
    const struct api *const *apis;
    struct route_metrics *routes; /* of each API in turn, then one for requests that fit no route */
    atomic_uint_fast64_t errors[ERR_COUNT];
};

enum err metrics_init(struct metrics *metrics, struct arena *arena, const struct api *const *apis,
                      struct error *err) MUST_CHECK;
/* `route` may be NULL. */
void metrics_record(struct metrics *metrics, const struct route *route, int status, enum err code,
                    int64_t duration_us);
void metrics_write(struct buf *out, const struct metrics *metrics);
/* One metric without labels; `type` is counter or gauge. */
void metrics_write_one(struct buf *out, const char *name, const char *type, const char *help,
                       double value);
