/* Metric comparisons, such as `sum(revenue) where paid <= historical_average * 1.2`.
 *
 * The last comparison outside brackets splits the text, so a `where` may hold others. A `where`
 * filters every aggregate before it on its side, or within its brackets. */
#pragma once

#include "base/arena.h"
#include "coordinator/audit/value/number.h"

enum aggregate_function {
    AGGREGATE_COUNT,
    AGGREGATE_SUM,
    AGGREGATE_AVERAGE,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_MISSING,
    AGGREGATE_MISSING_PERCENT,
    AGGREGATE_DISTINCT,
    AGGREGATE_DUPLICATES,
    AGGREGATE_DEVIATION,
    AGGREGATE_MEDIAN,
};

struct aggregate {
    enum aggregate_function function;
    const char *argument; /* SQL, as typed */
    text_list path;       /* the argument's names if it is just `a.b.c`, `a.b.*` or `*` */
    text_list filters;    /* SQL, as typed */
    bool measured;        /* it is on the side that is judged, not in a bound */
};

enum term_kind { TERM_NUMBER, TERM_HISTORY, TERM_AGGREGATE, TERM_OPERATION };

struct term {
    enum term_kind kind;
    struct number number;
    bool percent;     /* the number was written with % */
    size_t aggregate; /* an index */
    struct number (*operation)(struct number, struct number);
    const struct term *left, *right;
};

struct formula_bound {
    enum comparison comparison;
    const struct term *term;
};

struct formula {
    const struct term *measured;
    const char *measured_text, *bounds_text;
    struct formula_bound bounds[2]; /* two for `between` */
    size_t bound_count;
    VEC(struct aggregate) aggregates;
    bool has_history;
};

enum { FORMULA_MAX_TERMS = 1000 };

enum err formula_parse(struct formula *formula, struct arena *arena, const char *text,
                       struct error *err) MUST_CHECK;
/* `values` has a number for each aggregate. */
struct number term_value(const struct term *term, const struct number *values,
                         struct number historical_average);
