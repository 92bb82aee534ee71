/* JUnit XML. It needs little of XML: elements, attributes and the built-in entities. No entity that
 * a file declares is expanded, and nothing that it refers to is opened. */
#include "clients/cli/results/results.h"

#include "base/text.h"
#include "clients/cli/term/words.h"

#include <stdlib.h>

#define SPACE " \t\r\n"

struct tag {
    struct slice name;
    const char *attributes;
    bool opens, closes;
};

static const struct {
    const char *start, *end;
} ignored[] = {{"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}, {"<!", ">"}};

/* The next `<` that begins a tag, or NULL. */
static const char *find_tag(const char *at)
{
    while (at && (at = strchr(at, '<'))) {
        size_t i = 0;

        while (i < COUNT_OF(ignored) && !text_starts_with(at, ignored[i].start))
            i++;
        if (i == COUNT_OF(ignored))
            break;
        at = strstr(at, ignored[i].end);
    }
    return at;
}

/* False at the end of the text. */
static bool next_tag(struct tag *tag, const char **cursor)
{
    const char *at = find_tag(*cursor);

    if (!at)
        return false;
    tag->opens = at[1] != '/';
    at += tag->opens ? 1 : 2;
    tag->name = slice_of(at, strcspn(at, SPACE "/>"));
    tag->attributes = at + tag->name.size;
    for (at = strpbrk(tag->attributes, "\"'>"); at && *at != '>';
         at = at ? strpbrk(at + 1, "\"'>") : NULL)
        at = strchr(at + 1, *at);
    tag->closes = !tag->opens || (at && at[-1] == '/');
    *cursor = at;
    return at != NULL;
}

static bool is_named(const struct tag *tag, const char *name)
{
    return slice_equal(tag->name, slice_text(name));
}

static void add_code_point(struct buf *out, unsigned long point)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

    buf_add_char(out, (char)(leads[following] | point >> (6 * following)));
    while (following-- > 0)
        buf_add_char(out, (char)(0x80 | (point >> (6 * following) & 0x3f)));
}

/* Adds the character or entity at `at`, and returns what follows it. */
static const char *add_decoded(struct buf *out, const char *at)
{
    static const char *const entities[] = {"<&lt;", ">&gt;", "&&amp;", "\"&quot;", "'&apos;"};
    char *end;

    for (size_t i = 0; *at == '&' && i < COUNT_OF(entities); i++) {
        if (text_starts_with(at, entities[i] + 1)) {
            buf_add_char(out, entities[i][0]);
            return at + strlen(entities[i] + 1);
        }
    }
    if (text_starts_with(at, "&#")) {
        unsigned long point = at[2] == 'x' ? strtoul(at + 3, &end, 16) : strtoul(at + 2, &end, 10);

        if (*end == ';' && point > 0 && point <= 0x10ffff) {
            add_code_point(out, point);
            return end + 1;
        }
    }
    buf_add_char(out, *at);
    return at + 1;
}

/* "" if the tag lacks it. next_tag() has seen that each quote is closed. */
static const char *attribute(struct arena *arena, const struct tag *tag, const char *name)
{
    for (const char *at = tag->attributes;;) {
        at += strspn(at, SPACE);
        const char *quote = at + strcspn(at, "\"'>");
        BUF(value);

        if (*quote == '>')
            return "";
        const char *end = strchr(quote + 1, *quote);
        if (slice_equal(slice_of(at, strcspn(at, SPACE "=")), slice_text(name))) {
            for (at = quote + 1; at < end;)
                at = add_decoded(&value, at);
            return phrase_finish(arena, &value);
        }
        at = end + 1;
    }
}

static const char *case_name(struct arena *arena, const struct tag *tag)
{
    const char *class = attribute(arena, tag, "classname");

    return phrase(arena, "%s%s%s", class, *class ? "." : "", attribute(arena, tag, "name"));
}

/* A failure outside any case, such as a suite's own set-up, counts as a test of its own. */
static enum err take_tag(struct results *results, bool *in_case, const struct tag *tag,
                         struct error *err)
{
    enum test_outcome outcome = is_named(tag, "failure") ? TEST_FAIL : TEST_ERROR;

    if (is_named(tag, "testcase")) {
        *in_case = !tag->closes;
        return tag->opens
                   ? results_add(results, case_name(results->arena, tag), TEST_PASS, NULL, err)
                   : OK;
    }
    if (*in_case && is_named(tag, "skipped"))
        outcome = TEST_SKIPPED;
    else if (!is_named(tag, "failure") && !is_named(tag, "error"))
        return OK;
    if (!tag->opens)
        return OK;
    const char *message = attribute(results->arena, tag, "message");
    if (!*in_case)
        return results_add(results, "the suite", outcome, message, err);
    struct test_result *test = &results->tests.items[results->tests.count - 1];
    if (test->outcome == TEST_PASS || outcome > test->outcome)
        *test = (struct test_result){test->name, outcome, message};
    return OK;
}

enum err results_read_junit(bool *known, struct results *results, const char *text,
                            struct error *err)
{
    struct tag tag;
    bool in_case = false;

    *known = next_tag(&tag, &text) && tag.opens &&
             (is_named(&tag, "testsuites") || is_named(&tag, "testsuite"));
    for (long depth = *known && !tag.closes; depth > 0; depth += tag.opens - tag.closes) {
        if (!next_tag(&tag, &text))
            return error_set(err, ERR_INVALID, "the XML ends before its elements do");
        TRY(take_tag(results, &in_case, &tag, err));
    }
    return OK;
}
