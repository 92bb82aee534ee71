/* Rows of text in aligned columns. */
#pragma once

#include "base/json.h"
#include "clients/cli/term/page.h"

struct cell {
    const char *text; /* printable */
    enum style style;
    bool right; /* aligned to the right */
};
typedef VEC(struct cell) cell_list;

/* Set `arena`, and `indent` and `widest` if wanted. A failure is reported by the page. */
struct grid {
    struct arena *arena;
    size_t indent;
    size_t widest; /* a longer cell is cut, with an ellipsis; 0 for no limit */
    VEC(cell_list) rows;
    bool failed;
};

/* Begins a row. */
void grid_row(struct grid *grid);
void grid_cell(struct grid *grid, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
/* NULL gives an empty cell. */
void grid_text(struct grid *grid, enum style style, const char *text);
/* A row of column titles. */
#define grid_titles(grid, ...) grid_title_row((grid), (const char *const[]){__VA_ARGS__, NULL})
void grid_title_row(struct grid *grid, const char *const *titles);
/* A row of a label and its value, unless the value is NULL or empty. */
void grid_field(struct grid *grid, const char *label, const char *value);
/* The rows of {"columns": [...], "rows": [[...]]} under their titles, with numbers to the right. */
void grid_records(struct grid *grid, const json_t *records);

void grid_print(struct page *page, const struct grid *grid);
