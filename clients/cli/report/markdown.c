/* The report for a pull request or a CI summary. Users' text stays text in it. */
#include "clients/cli/report/report.h"

#include "base/text.h"
#include "clients/cli/term/words.h"

static void add_escaped(struct buf *out, const char *text)
{
    BUF(printable);

    text_add_printable(&printable, text);
    out->failed |= printable.failed;
    for (const char *at = buf_text(&printable); *at; at++) {
        if (strchr("\\`*_[]<>|&~#$!", *at))
            buf_add_char(out, '\\');
        buf_add_char(out, *at);
    }
}

/* `text` between two pieces of Markdown, unless it is NULL or empty. */
static void add_between(struct buf *out, const char *before, const char *text, const char *after)
{
    if (!text || !*text)
        return;
    buf_add_text(out, before);
    add_escaped(out, text);
    buf_add_text(out, after);
}

static void add_cell(struct buf *out, const char *text)
{
    buf_add_text(out, " ");
    add_escaped(out, text);
    buf_add_text(out, " |");
}

static void add_records(struct buf *out, struct arena *arena, const json_t *records)
{
    const json_t *columns = json_object_get(records, "columns");
    const json_t *rows = json_object_get(records, "rows");

    if (json_array_size(rows) == 0)
        return;
    buf_add_text(out, "\n|");
    for (size_t c = 0; c < json_array_size(columns); c++)
        add_cell(out, words_column(json_array_get(columns, c)));
    buf_add_text(out, "\n|");
    for (size_t c = 0; c < json_array_size(columns); c++)
        buf_add_text(out, "---|");
    for (size_t r = 0; r < json_array_size(rows); r++) {
        buf_add_text(out, "\n|");
        for (size_t c = 0; c < json_array_size(columns); c++)
            add_cell(out, words_value(arena, json_array_get(json_array_get(rows, r), c)));
    }
    buf_add_char(out, '\n');
}

/* Indented, since no text can close such a block, as it could a fenced one. */
static void add_code(struct buf *out, const char *code)
{
    struct page page = {0};

    page_block(&page, 4, PLAIN, code);
    if (code)
        buf_printf(out, "\nThis finds all the failing rows:\n\n%s", buf_text(&page.text));
    out->failed |= page.text.failed;
    page_free(&page);
}

static void add_check_row(struct buf *out, struct arena *arena, const json_t *check)
{
    buf_printf(out, report_standing(check) == STANDING_BLOCKS ? "| **%s** |" : "| %s |",
               report_label(check));
    add_cell(out, words_at(check, "id"));
    add_cell(out, words_at(check, "measured"));
    add_cell(out, words_at(check, "threshold"));
    add_cell(out, report_evidence(arena, check));
    buf_add_char(out, '\n');
}

static void add_check_section(struct buf *out, struct arena *arena, const json_t *check)
{
    if (report_standing(check) == STANDING_PASSED)
        return;
    buf_printf(out, "\n### %s ", report_label(check));
    add_escaped(out, words_at(check, "id"));
    buf_add_char(out, '\n');
    add_between(out, "\n", json_text_at(check, "message"), "\n");
    add_records(out, arena, json_object_get(check, "samples"));
    add_records(out, arena, report_failed_tests(arena, check));
    add_code(out, json_text_at(check, "sql"));
}

static void add_in_order(struct buf *out, struct arena *arena, const json_t *checks,
                         void (*add)(struct buf *, struct arena *, const json_t *))
{
    for (enum standing standing = 0; standing < STANDING_COUNT; standing++)
        for (size_t i = 0; i < json_array_size(checks); i++)
            if (report_standing(json_array_get(checks, i)) == standing)
                add(out, arena, json_array_get(checks, i));
}

static const char *describe_change(struct arena *arena, const json_t *change)
{
    return phrase(arena, "%s %s %s", words_at(change, "change"), words_at(change, "kind"),
                  words_at(change, "name"));
}

static const char *describe_conflict(struct arena *arena, const json_t *conflict)
{
    return phrase(arena, "%s %s: %s (%s)", words_at(conflict, "kind"), words_at(conflict, "name"),
                  words_at(conflict, "cause"), words_at(conflict, "way_out"));
}

static const struct section {
    const char *member, *title;
    const char *(*describe)(struct arena *arena, const json_t *item);
} sections[] = {
    {"conflicts", "Conflicts", describe_conflict},
    {"needs_owner", "Needs an owner", words_value},
    {"discarded", "Discarded", words_value},
    {"changes", "Changes", describe_change},
};

static void add_section(struct buf *out, struct arena *arena, const json_t *verdict,
                        const struct section *section)
{
    const json_t *items = json_object_get(verdict, section->member);

    if (json_array_size(items) > 0)
        buf_printf(out, "\n### %s\n\n", section->title);
    for (size_t i = 0; i < json_array_size(items); i++)
        add_between(out, "- ", section->describe(arena, json_array_get(items, i)), "\n");
}

void report_markdown(struct buf *out, struct arena *arena, const json_t *verdict)
{
    const json_t *audit = json_object_get(verdict, "audit");
    const json_t *checks = json_object_get(audit, "checks");

    add_between(out, "## ", report_title(arena, verdict), "\n");
    add_between(out, "\n**", report_ending(arena, verdict), "**\n");
    add_between(out, "\n", json_text_at(json_object_get(verdict, "error"), "message"), "\n");
    if (json_is_object(audit))
        add_between(out, "\nChecks: ", report_tally(arena, checks), ".\n");
    add_between(out, "\nUnchecked: ", report_unchecked(arena, audit), "\n");
    if (json_array_size(checks) > 0)
        buf_add_text(
            out,
            "\n| Outcome | Check | Measured | Threshold | Evidence |\n|---|---|---|---|---|\n");
    add_in_order(out, arena, checks, add_check_row);
    add_in_order(out, arena, checks, add_check_section);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        add_section(out, arena, verdict, &sections[i]);
}
