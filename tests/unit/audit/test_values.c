#include "tests/unit/support.h"

#include "base/buf.h"
#include "base/clock.h"
#include "coordinator/audit/value/calendar.h"
#include "coordinator/audit/value/formula.h"

#include <stdlib.h>
#include <time.h>

static struct number number(const char *text)
{
    struct number parsed;

    assert_true(number_parse(&parsed, text));
    return parsed;
}

static void decimals_keep_every_digit(void **state)
{
    static const char *const texts[] = {"0",
                                        "-1",
                                        "0.001",
                                        "-12.5",
                                        "99999999999999999999999999999999999999",
                                        "0.99999999999999999999999999999999999999",
                                        "1e+300",
                                        "-inf",
                                        "NaN"};
    struct number unused;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_string_equal(number_format(number(texts[i])).text, texts[i]);
    assert_string_equal(number_format(number_add(number("0.1"), number("0.20"))).text, "0.3");
    assert_string_equal(number_format(number_divide(number("1"), number("3"))).text,
                        "0.333333333333");
    assert_false(number_parse(&unused, "") || number_parse(&unused, "1e") ||
                 number_parse(&unused, "0x10") || number_parse(&unused, "1 "));
}

static void comparisons_are_exact(void **state)
{
    struct number third = number_divide(number("1"), number("3"));

    (void)state;
    assert_false(
        comparison_holds(number("9007199254740993"), COMPARE_EQUAL, number("9007199254740992")));
    assert_true(comparison_holds(number_multiply(number("35"), number("1.1")), COMPARE_EQUAL,
                                 number("38.5")));
    assert_true(
        comparison_holds(third, COMPARE_MORE, number("0.33333333333333333333333333333333333333")));
    assert_true(comparison_holds(number("-2.5"), COMPARE_LESS, number("-2.25")));
    assert_false(comparison_holds(number("nan"), COMPARE_UNEQUAL, third));
    assert_true(number_is_null(number_divide(third, number("0"))));
}

static void fractions_order_as_their_cross_products(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (size_t round = 0; round < support_rounds(5000); round++) {
        int64_t a = (int64_t)support_random(&seed, 61) - 30,
                b = (int64_t)support_random(&seed, 30) + 1;
        int64_t c = (int64_t)support_random(&seed, 61) - 30,
                d = (int64_t)support_random(&seed, 30) + 1;

        assert_int_equal(number_compare(number_ratio(a, b), number_ratio(c, d)),
                         (a * d > c * b) - (a * d < c * b));
    }
}

static void zones_agree_with_the_c_library(void **state)
{
    static const char *const names[] = {
        "Europe/Berlin",  "America/Sao_Paulo", "Australia/Lord_Howe",
        "Asia/Kathmandu", "Europe/Dublin",     "America/Nuuk",
        "Etc/GMT+5"};
    uint64_t seed = 2;
    ARENA(arena);
    ERROR(err);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct zone *zone;

        assert_ok(zone_load(&zone, &arena, names[i], &err));
        setenv("TZ", names[i], 1);
        tzset();
        for (size_t round = 0; round < support_rounds(5000); round++) {
            time_t seconds = ((time_t)support_random(&seed, 200L * 365 * 48) * 1800) - 1000000000;
            int64_t wall = zone_wall(zone, seconds * SECOND_US);
            struct tm local;

            localtime_r(&seconds, &local);
            assert_int_equal(wall, (seconds + local.tm_gmtoff) * SECOND_US);
            assert_int_equal(zone_wall(zone, zone_instant(zone, wall)), wall);
        }
    }
}

static void only_names_of_zones_are_zones(void **state)
{
    const struct zone *zone;
    ARENA(arena);
    ERROR(err);

    (void)state;
    assert_ok(zone_load(&zone, &arena, "europe/BERLIN", &err));
    assert_string_equal(zone_name(zone), "Europe/Berlin");
    assert_fails(zone_load(&zone, &arena, "Europe", &err), ERR_INVALID, "unknown time zone");
    assert_fails(zone_load(&zone, &arena, "../zoneinfo/UTC", &err), ERR_INVALID,
                 "unknown time zone");
    assert_fails(zone_load(&zone, &arena, "zone.tab", &err), ERR_INVALID, "unknown time zone");
}

static int count_periods(const char *zone, bool instants, enum time_unit unit, const char *window)
{
    struct calendar calendar = {.unit = unit, .instants = instants};
    struct span span;
    int count = 0;
    ARENA(arena);
    ERROR(err);

    assert_ok(zone_load(&calendar.zone, &arena, zone, &err));
    assert_ok(calendar_window(&span, &calendar, window, &err));
    for (int64_t start = calendar_floor(&calendar, span.start); start < span.end;
         start = calendar_next(&calendar, start))
        count += calendar_has(&calendar, start);
    return count;
}

static void periods_follow_the_clocks(void **state)
{
    (void)state;
    assert_int_equal(count_periods("Europe/Berlin", true, UNIT_HOUR, "2024-03-31"), 23);
    assert_int_equal(count_periods("Europe/Berlin", true, UNIT_HOUR, "2024-10-27"), 25);
    assert_int_equal(count_periods("Europe/Berlin", false, UNIT_HOUR, "2024-03-31"), 23);
    assert_int_equal(count_periods("Europe/Berlin", false, UNIT_HOUR, "2024-10-27"), 24);
    assert_int_equal(count_periods("America/Sao_Paulo", true, UNIT_DAY, "2018-01-01..2018-12-31"),
                     365);
    assert_int_equal(count_periods("Europe/Berlin", true, UNIT_WEEK, "2024-01-01..2024-12-29"), 52);
    assert_int_equal(count_periods("Europe/Berlin", true, UNIT_MONTH, "1960-01-01..2059-12-31"),
                     1200);
    assert_int_equal(count_periods("UTC", true, UNIT_QUARTER, "2024-03-31..2024-04-01"), 2);
    assert_int_equal(count_periods("UTC", true, UNIT_DAY, "2024-03-01T00:00..2024-03-02T00:00"), 1);
}

/* With the aggregates worth 10, 20 and so on, and a historical average of 100. */
static void assert_formula(const char *text, const char *measured, const char *bound,
                           const char *filter)
{
    const struct number values[] = {number_of(10), number_of(20), number_of(30)};
    struct formula formula;
    ARENA(arena);
    ERROR(err);

    assert_ok(formula_parse(&formula, &arena, text, &err));
    assert_string_equal(number_format(term_value(formula.measured, values, number_of(100))).text,
                        measured);
    assert_string_equal(
        arena_printf(
            &arena, "%s %s", comparison_text(formula.bounds[0].comparison),
            number_format(term_value(formula.bounds[0].term, values, number_of(100))).text),
        bound);
    assert_string_equal(formula.aggregates.items[0].filters.count
                            ? formula.aggregates.items[0].filters.items[0]
                            : "",
                        filter);
}

static void the_last_comparison_splits_a_formula(void **state)
{
    (void)state;
    assert_formula("count(*) where customer_id is null = 0", "10", "= 0", "customer_id is null");
    assert_formula("COUNT(*) WHERE a between 1 and 2 and b = ') = (' <> 1_000", "10", "!= 1000",
                   "a between 1 and 2 and b = ') = ('");
    assert_formula("row_count where a > 1 between -2 and 5", "10", ">= -2", "a > 1");
    assert_formula("historical_average * 80% < row_count", "10", "> 80", "");
    assert_formula("sum(a) filter (where a<0) / count(*) - 1 - 2 * 3 == (sum(x.y.z) where z = 1)",
                   "-6.5", "= 30", "a<0");
    assert_formula("missing_percent(a) < 5%", "10", "< 5", "");
}

static void a_malformed_formula_says_why(void **state)
{
    static const char *const cases[][2] = {
        {"row_cont > 0", "did you mean 'row_count'"},
        {"max(a)", "compares nothing"},
        {"1 < 2", "measures nothing"},
        {"max(a < 1", "not closed"},
        {"max(a) < 'x'", "neither a number nor a metric"},
        {"sum(*) < 1", "needs a column"},
        {"max(a) <", "is missing"},
        {"0 < max(a) < 1", "out of place"},
        {"count(*) where = 0", "needs a condition"},
        {"row_count / historical_average > 1", "across the comparison"},
        {"row_count between 1", "needs 'and'"},
    };
    struct formula formula;
    ARENA(arena);
    ERROR(err);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(formula_parse(&formula, &arena, cases[i][0], &err), ERR_INVALID, cases[i][1]);
}

static void any_run_of_tokens_is_parsed_or_refused(void **state)
{
    static const char *const words[] = {
        "count",  "row_count", "(", ")",       "[",   "]", "*", ".", "a", "where",
        "filter", "distinct",  "=", "between", "and", "-", "1", "%", "'", "historical_average"};
    uint64_t seed = 3;

    (void)state;
    for (size_t round = 0; round < support_rounds(20000); round++) {
        struct formula formula;
        ARENA(arena);
        ERROR(err);
        BUF(text);

        for (uint64_t count = support_random(&seed, 9); count > 0; count--)
            buf_printf(&text, "%s ", words[support_random(&seed, COUNT_OF(words))]);

        enum err code = formula_parse(&formula, &arena, buf_text(&text), &err);
        assert_true(code == ERR_INVALID ||
                    (code == OK && formula.bound_count > 0 && formula.aggregates.count > 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_keep_every_digit),
        cmocka_unit_test(comparisons_are_exact),
        cmocka_unit_test(fractions_order_as_their_cross_products),
        cmocka_unit_test(zones_agree_with_the_c_library),
        cmocka_unit_test(only_names_of_zones_are_zones),
        cmocka_unit_test(periods_follow_the_clocks),
        cmocka_unit_test(the_last_comparison_splits_a_formula),
        cmocka_unit_test(a_malformed_formula_says_why),
        cmocka_unit_test(any_run_of_tokens_is_parsed_or_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
