/* The report for a CI server: a test case for each check, and one for the release as a whole. */
#include "clients/cli/report/report.h"

#include "base/text.h"
#include "clients/cli/term/words.h"

enum result { PASSED, FAILURE, ERRED, SKIPPED, RESULT_COUNT };
static const char *const elements[RESULT_COUNT] = {"system-out", "failure", "error", "skipped"};

struct suite {
    struct buf cases;
    size_t counts[RESULT_COUNT];
};

/* `text` is printable, which leaves U+FFFE and U+FFFF as the only characters that XML forbids. */
static void add_escaped(struct buf *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        if (text_starts_with(at, "\xef\xbf\xbe") || text_starts_with(at, "\xef\xbf\xbf")) {
            buf_add_text(out, "\xef\xbf\xbd");
            at += 2;
        } else if (strchr("<>&\"", *at)) {
            buf_printf(out, "&#%d;", *at);
        } else {
            buf_add_char(out, *at);
        }
    }
}

static void add_attribute(struct buf *out, const char *name, const char *value)
{
    BUF(printable);

    text_add_printable(&printable, value);
    out->failed |= printable.failed;
    buf_printf(out, " %s=\"", name);
    add_escaped(out, buf_text(&printable));
    buf_add_char(out, '"');
}

static void add_case(struct suite *suite, const char *class, const char *name, enum result result,
                     const char *message, const struct page *body)
{
    struct buf *out = &suite->cases;

    suite->counts[result]++;
    buf_add_text(out, "    <testcase");
    add_attribute(out, "classname", class);
    add_attribute(out, "name", name);
    buf_printf(out, ">\n      <%s", elements[result]);
    if (result != PASSED)
        add_attribute(out, "message", message);
    buf_add_char(out, '>');
    add_escaped(out, buf_text(&body->text));
    buf_printf(out, "</%s>\n    </testcase>\n", elements[result]);
    out->failed |= body->text.failed;
}

static enum result result_of(const json_t *check)
{
    const char *outcome = json_text_at(check, "outcome");

    if (report_standing(check) == STANDING_BLOCKS)
        return text_equal(outcome, "fail") ? FAILURE : ERRED;
    return text_equal(outcome, "pass") || text_equal(outcome, "warn") ? PASSED : SKIPPED;
}

static void add_check(struct suite *suite, struct arena *arena, const json_t *check)
{
    CLEANUP(page_free) struct page body = {0};

    report_check(&body, arena, check);
    add_case(suite, words_at(check, "table"), words_at(check, "name"), result_of(check),
             words_at(check, "message"), &body);
}

static void add_release(struct suite *suite, struct arena *arena, const json_t *verdict)
{
    const json_t *error = json_object_get(verdict, "error");
    CLEANUP(page_free) struct page body = {0};

    page_block(&body, 0, PLAIN, report_ending(arena, verdict));
    page_block(&body, 0, PLAIN, json_text_at(error, "hint"));
    add_case(suite, "weir", "release", error ? FAILURE : PASSED, words_at(error, "message"), &body);
}

void report_junit(struct buf *out, struct arena *arena, const json_t *verdict)
{
    const json_t *audit = json_object_get(verdict, "audit");
    const json_t *checks = json_object_get(audit, "checks");
    struct suite suite = {0};

    for (size_t i = 0; i < json_array_size(checks); i++)
        add_check(&suite, arena, json_array_get(checks, i));
    add_release(&suite, arena, verdict);

    buf_add_text(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite");
    add_attribute(out, "name", report_title(arena, verdict));
    buf_printf(out,
               " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\">\n",
               json_array_size(checks) + 1, suite.counts[FAILURE], suite.counts[ERRED],
               suite.counts[SKIPPED], (double)json_int_at(audit, "duration_ms", 0) / 1000);
    buf_printf(out, "%s  </testsuite>\n</testsuites>\n", buf_text(&suite.cases));
    out->failed |= suite.cases.failed;
    buf_free(&suite.cases);
}
