/* Turns other tools' tests into a contract.
 *
 * Each test is either carried over, with a note wherever its meaning shifts, or listed as left out.
 * An option that is not understood leaves its whole test out: none is dropped silently. */
#pragma once

#include "base/yaml.h"
#include "clients/cli/term/words.h"

/* Builders do not check their allocations: see base/json.h. */
struct conversion {
    struct arena *arena;
    const char *namespace; /* for tables whose names have none; may be NULL */
    const char *table;     /* for formats that name no table; may be NULL */
    json_t *tables;        /* {table: [{kind: options}]} */
    json_t *left_out;      /* [{file, line, test, reason}] */
    json_t *notes;         /* [sentence] */
    bool lacks_namespace;
};

/* One test of the other tool, on its way to a check. */
struct source_test {
    struct conversion *conversion;
    const struct yaml *node;
    const char *label; /* as the user knows it */
    const char *table;
    VEC(const struct yaml *) unread; /* its options that nothing has taken yet */
    json_t *options;                 /* of the check */
    const char *problem;             /* the first reason to leave it out */
    text_list notes;
    json_t *checks;
};

struct source_test test_begin(struct conversion *conversion, const struct yaml *node,
                              const char *table, const char *label);
/* Adds the members of a map to the test's options. */
void test_offer(struct source_test *test, const struct yaml *map);
/* The option, in any letter case, which now counts as understood; NULL if absent or null. */
const struct yaml *test_take(struct source_test *test, const char *key);
/* The same for one plain value. A template or a parameter leaves the test out. */
const char *test_take_text(struct source_test *test, const char *key);
bool test_take_flag(struct source_test *test, const char *key, bool fallback);
/* Takes the NULL-terminated options, which have no bearing on the outcome. */
void test_ignore(struct source_test *test, const char *const *keys);
/* Makes option `from`, a value or a list of them, the check's option `to`. False if it is absent.
 */
bool test_carry(struct source_test *test, const char *from, const char *to);
/* The same for one that the test cannot do without. */
void test_need(struct source_test *test, const char *from, const char *to);
/* NULL sets nothing. */
void test_set(struct source_test *test, const char *key, const char *text);
/* The count at which it fails, with no warning below that. NULL restores "any". */
void test_set_threshold(struct source_test *test, const char *threshold);
void test_refuse(struct source_test *test, const char *format, ...) PRINTF_LIKE(2, 3);
/* A difference in meaning, told once if the test is carried over. */
void test_note(struct source_test *test, const char *note);
/* Makes a check with the options so far. `kind` may be a metric's formula. */
void test_emit(struct source_test *test, const char *kind);
/* Carries over all its checks or lists it as left out. */
void test_end(struct source_test *test);

void convert_leave_out(struct conversion *conversion, const struct yaml *node, const char *label,
                       const char *reason);
/* A table's written name, in the namespace unless it has one. */
const char *convert_table(struct conversion *conversion, const char *name);
/* A scalar member's text, or NULL. */
const char *convert_text_at(const struct yaml *map, const char *key);
bool convert_is_number(const char *text);

/* Each says whether the file is in its format. */
bool convert_dbt(struct conversion *conversion, const struct yaml *root);
bool convert_soda(struct conversion *conversion, const struct yaml *root);
bool convert_expectations(struct conversion *conversion, const struct yaml *root);
