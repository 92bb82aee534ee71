#include "coordinator/api/http/metrics.h"

#include "base/clock.h"

#include <inttypes.h>

enum { STATUS_CLASSES = 6 };

static const int64_t bounds_us[] = {100,    500,    1000,    5000,     25000,
                                    100000, 500000, 2500000, 10000000, 60000000};

struct route_metrics {
    atomic_uint_fast64_t by_class[STATUS_CLASSES];
    atomic_uint_fast64_t by_bound[COUNT_OF(bounds_us) + 1];
    atomic_uint_fast64_t total_us;
};

/* A route of no API comes after them all. */
static size_t slot_of(const struct api *const *apis, const struct route *route)
{
    size_t slot = 0;

    for (; *apis; apis++) {
        size_t index = ((uintptr_t)route - (uintptr_t)(*apis)->routes) / sizeof *route;

        if (index < (*apis)->route_count)
            return slot + index;
        slot += (*apis)->route_count;
    }
    return slot;
}

enum err metrics_init(struct metrics *metrics, struct arena *arena, const struct api *const *apis,
                      struct error *err)
{
    metrics->apis = apis;
    TRY_ALLOC(metrics->routes =
                  arena_array(arena, slot_of(apis, NULL) + 1, sizeof *metrics->routes));
    return OK;
}

void metrics_record(struct metrics *metrics, const struct route *route, int status, enum err code,
                    int64_t duration_us)
{
    struct route_metrics *counts = &metrics->routes[slot_of(metrics->apis, route)];
    size_t bound = 0;

    while (bound < COUNT_OF(bounds_us) && duration_us > bounds_us[bound])
        bound++;
    counts->by_bound[bound]++;
    counts->by_class[(status / 100) % STATUS_CLASSES]++;
    counts->total_us += (uint64_t)duration_us;
    if (code != OK)
        metrics->errors[code]++;
}

static void describe(struct buf *out, const char *name, const char *type, const char *help)
{
    buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_write_one(struct buf *out, const char *name, const char *type, const char *help,
                       double value)
{
    describe(out, name, type, help);
    buf_printf(out, "%s %.15g\n", name, value);
}

typedef void (*route_writer)(struct buf *out, const char *labels,
                             const struct route_metrics *counts);

static void write_requests(struct buf *out, const char *labels, const struct route_metrics *counts)
{
    for (int class = 0; class < STATUS_CLASSES; class++)
        if (counts->by_class[class])
            buf_printf(out, "weir_requests_total{%s,status=\"%dxx\"} %" PRIuFAST64 "\n", labels,
                       class, counts->by_class[class]);
}

static void write_durations(struct buf *out, const char *labels, const struct route_metrics *counts)
{
    uint64_t below = 0;

    for (size_t i = 0; i < COUNT_OF(bounds_us); i++) {
        below += counts->by_bound[i];
        buf_printf(out, "weir_request_seconds_bucket{%s,le=\"%g\"} %" PRIu64 "\n", labels,
                   (double)bounds_us[i] / SECOND_US, below);
    }
    below += counts->by_bound[COUNT_OF(bounds_us)];
    buf_printf(out, "weir_request_seconds_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", labels, below);
    buf_printf(out, "weir_request_seconds_count{%s} %" PRIu64 "\n", labels, below);
    buf_printf(out, "weir_request_seconds_sum{%s} %.6f\n", labels,
               (double)counts->total_us / SECOND_US);
}

/* Labels hold a route's pattern, never what a request put in it. */
static void write_used_routes(struct buf *out, const struct metrics *metrics, route_writer write)
{
    const struct route_metrics *counts = metrics->routes;

    for (const struct api *const *api = metrics->apis; *api; api++) {
        for (size_t i = 0; i < (*api)->route_count; i++, counts++) {
            BUF(labels);

            buf_printf(&labels, "method=\"%s\",route=\"%s%s\"", (*api)->routes[i].method,
                       (*api)->base, (*api)->routes[i].path);
            out->failed |= labels.failed;
            if (counts->total_us)
                write(out, buf_text(&labels), counts);
        }
    }
    write(out, "method=\"\",route=\"none\"", counts);
}

void metrics_write(struct buf *out, const struct metrics *metrics)
{
    describe(out, "weir_requests_total", "counter", "Requests answered.");
    write_used_routes(out, metrics, write_requests);
    describe(out, "weir_request_seconds", "histogram", "From a request's first line to its reply.");
    write_used_routes(out, metrics, write_durations);
    describe(out, "weir_request_errors_total", "counter", "Requests that failed, by error code.");
    for (enum err code = OK + 1; code < ERR_COUNT; code++)
        buf_printf(out, "weir_request_errors_total{code=\"%s\"} %" PRIuFAST64 "\n",
                   error_kind(code)->name, metrics->errors[code]);
}
