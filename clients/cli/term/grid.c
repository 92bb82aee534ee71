#include "clients/cli/term/grid.h"

#include "base/text.h"
#include "clients/cli/term/words.h"

enum { COLUMN_GAP = 2 };

void grid_row(struct grid *grid)
{
    grid->failed |= !VEC_PUSH(grid->arena, &grid->rows, (cell_list){0});
}

static void add_cell(struct grid *grid, enum style style, bool right, const char *raw)
{
    BUF(text);

    text_add_printable(&text, raw);
    if (grid->widest > 0 && page_width(buf_text(&text)) > grid->widest) {
        buf_set_size(&text, page_fit(buf_text(&text), grid->widest - 1));
        buf_add_text(&text, "…");
    }
    struct cell cell = {buf_finish(&text, grid->arena), style, right};
    grid->failed = grid->failed || !cell.text ||
                   !VEC_PUSH(grid->arena, &grid->rows.items[grid->rows.count - 1], cell);
}

void grid_cell(struct grid *grid, enum style style, const char *format, ...)
{
    BUF(raw);
    va_list args;

    va_start(args, format);
    buf_vprintf(&raw, format, args);
    va_end(args);
    grid->failed |= raw.failed;
    add_cell(grid, style, false, buf_text(&raw));
}

void grid_text(struct grid *grid, enum style style, const char *text)
{
    add_cell(grid, style, false, text ? text : "");
}

void grid_title_row(struct grid *grid, const char *const *titles)
{
    grid_row(grid);
    for (; *titles; titles++)
        grid_text(grid, DIM, *titles);
}

void grid_field(struct grid *grid, const char *label, const char *value)
{
    if (!value || !*value)
        return;
    grid_row(grid);
    grid_text(grid, DIM, label);
    grid_text(grid, PLAIN, value);
}

/* Decimals travel as text, so that they stay exact. */
static bool looks_numeric(const json_t *value)
{
    const char *text = json_string_value(value);

    if (!text)
        return json_is_number(value) || json_is_null(value);
    text += *text == '-';
    return *text && text[strspn(text, "0123456789.")] == '\0';
}

void grid_records(struct grid *grid, const json_t *records)
{
    const json_t *columns = json_object_get(records, "columns");
    const json_t *rows = json_object_get(records, "rows");
    size_t count = json_array_size(columns);
    bool *numeric = arena_array(grid->arena, count + 1, sizeof(bool));

    grid->failed |= !numeric;
    grid_row(grid);
    for (size_t c = 0; numeric && c < count; c++) {
        numeric[c] = true;
        for (size_t r = 0; numeric[c] && r < json_array_size(rows); r++)
            numeric[c] = looks_numeric(json_array_get(json_array_get(rows, r), c));
        add_cell(grid, BOLD, numeric[c], words_column(json_array_get(columns, c)));
    }
    for (size_t r = 0; numeric && r < json_array_size(rows); r++) {
        grid_row(grid);
        for (size_t c = 0; c < count; c++) {
            const json_t *value = json_array_get(json_array_get(rows, r), c);

            add_cell(grid, json_is_null(value) ? DIM : PLAIN, numeric[c],
                     words_value(grid->arena, value));
        }
    }
}

static size_t *column_widths(const struct grid *grid)
{
    size_t count = 1;

    VEC_EACH(row, &grid->rows)
        count = row->count > count ? row->count : count;
    size_t *widths = arena_array(grid->arena, count, sizeof(size_t));
    VEC_EACH(row, &grid->rows) {
        for (size_t c = 0; widths && c < row->count; c++) {
            size_t width = page_width(row->items[c].text);

            widths[c] = width > widths[c] ? width : widths[c];
        }
    }
    return widths;
}

/* Spaces are owed until some text follows them, so that no line ends in any. */
static void print_row(struct page *page, const cell_list *row, const size_t *widths, size_t indent)
{
    size_t owed = indent;

    for (size_t c = 0; c < row->count; c++) {
        const struct cell *cell = &row->items[c];
        size_t padding = widths[c] - page_width(cell->text);

        owed += cell->right ? padding : 0;
        if (*cell->text) {
            page_spaces(page, owed);
            page_put(page, cell->style, "%s", cell->text);
            owed = 0;
        }
        owed += (cell->right ? 0 : padding) + (widths[c] > 0 ? COLUMN_GAP : 0);
    }
    page_end_line(page);
}

void grid_print(struct page *page, const struct grid *grid)
{
    const size_t *widths = grid->failed ? NULL : column_widths(grid);

    page->text.failed |= !widths;
    for (size_t r = 0; widths && r < grid->rows.count; r++)
        print_row(page, &grid->rows.items[r], widths, grid->indent);
}
