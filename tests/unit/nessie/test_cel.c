#include "coordinator/api/nessie/cel/cel.h"
#include "tests/unit/support.h"

static const char *const fields[] = {"entry.name",   "entry.levels", "entry.time", "entry.tags",
                                     "entry.absent", "kind",         NULL};
static const char scope_text[] =
    "{\"kind\": \"TAG\", \"entry\": {\"name\": \"a\\u001dé.t\", \"levels\": [\"a\", \"t\"], "
    "\"time\": \"2026-03-01T12:00:00Z\", \"tags\": {\"job\": \"etl\"}}}";

static enum err run(bool *passes, const char *text, struct error *err)
{
    const struct cel *filter;
    json_t *scope;
    ARENA(arena);

    TRY(json_read(&scope, &arena, slice_text(scope_text), err));
    TRY(cel_parse(&filter, &arena, text, fields, err));
    return cel_test(passes, filter, scope, err);
}

static void filters_mean_what_they_say(void **state)
{
    static const struct {
        const char *text;
        bool passes;
    } cases[] = {
        {"kind == 'TAG'", true},
        {"kind!=\"TAG\"", false},
        {"size(entry.levels) == 2 && entry.name.startsWith('a\x1d')", true},
        {"entry.name == 'a\\x1d\\u00e9.t' && entry.name.size() == 5", true},
        {"entry.name.endsWith('.t') && !entry.name.contains('b')", true},
        {"true || false && false", true},
        {"(true || false) && false", false},
        {"!!true", true},
        {"entry.levels == ['a', 't'] && entry.levels[1] == 't'", true},
        {"kind in ['BRANCH'] || 'z' in entry.levels || 'z' in entry.tags", false},
        {"'job' in entry.tags && entry.tags['job'] == entry.tags.job", true},
        {"entry.tags['other'] == 'etl' || entry.levels[9] == 't' || entry.levels[-1] == 't'",
         false},
        {"entry.absent == null && entry.absent != 1 && !(entry.absent < 1)", true},
        {"timestamp(entry.time) <= timestamp('2026-03-01T13:00:00+01:00')", true},
        {"entry.time < timestamp('2026-03-01T13:00:00+01:00')", false},
        {"-1 < 0 && 2 >= 2 && 'b' > 'a' && !(3 <= 2)", true},
        {"false && size(1) == 1", false},
    };
    ERROR(err);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bool passes;

        assert_ok(run(&passes, cases[i].text, &err));
        if (passes != cases[i].passes)
            fail_msg("%s gave %d", cases[i].text, passes);
    }
}

static void the_rest_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][2] = {
        {"entry.nmae == 'a'", "'entry.nmae' is not supported; these fields are: entry.name, "},
        {"entry == 1", "'entry' is not supported"},
        {"entry.name.matches('a')", "matches() is not supported"},
        {"entry.levels.exists(x, x == 'a')", "exists() is not supported"},
        {"kind = 'TAG'", "column 6"},
        {"kind == 'TAG", "closing quote"},
        {"kind == '\\q'", "an escape"},
        {"kind == '\\u0000'", "without NUL"},
        {"(true", "expected )"},
        {"1.5 > 1", "whole number"},
        {"99999999999999999999 > 1", "whole number"},
        {"kind == 1", "'==' does not apply to a string and a number"},
        {"kind && true", "'&&' does not apply"},
        {"timestamp(kind) > timestamp(entry.time)", "'TAG' is not a time"},
        {"kind", "gives a string"},
        {"((((((((((((((((((((((((((((((((true))))))))))))))))))))))))))))))))",
         "nests more than 32"},
    };
    ERROR(err);
    bool passes;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(run(&passes, cases[i][0], &err), ERR_INVALID, cases[i][1]);
}

static void the_longest_filter_runs_and_a_longer_one_is_refused(void **state)
{
    ERROR(err);
    BUF(text);
    bool passes;

    (void)state;
    buf_add_text(&text, "null==entry.absent");
    while (text.size < CEL_MAX_BYTES)
        buf_add_text(&text, ".a");
    assert_ok(run(&passes, buf_text(&text), &err));
    assert_true(passes);
    buf_add_char(&text, ' ');
    assert_fails(run(&passes, buf_text(&text), &err), ERR_INVALID, "at most 4000 bytes");
}

static void any_run_of_tokens_is_answered_or_refused(void **state)
{
    static const char *const tokens[] = {"kind",       "entry.levels",
                                         "entry.tags", "entry.absent",
                                         "size(",      "timestamp(",
                                         ".contains(", "(",
                                         ")",          "[",
                                         "]",          ",",
                                         "!",          "&&",
                                         "||",         "==",
                                         "<",          " in ",
                                         "'a'",        "'",
                                         "\\",         "1",
                                         "-",          "true",
                                         "."};
    uint64_t seed = 1;
    ERROR(err);
    bool passes;

    (void)state;
    for (size_t round = support_rounds(10000); round > 0; round--) {
        BUF(text);

        for (uint64_t length = support_random(&seed, 7); length > 0; length--)
            buf_add_text(&text, tokens[support_random(&seed, COUNT_OF(tokens))]);
        assert_in_range(run(&passes, buf_text(&text), &err), OK, ERR_INVALID);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_mean_what_they_say),
        cmocka_unit_test(the_rest_is_refused_with_its_cause),
        cmocka_unit_test(the_longest_filter_runs_and_a_longer_one_is_refused),
        cmocka_unit_test(any_run_of_tokens_is_answered_or_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
