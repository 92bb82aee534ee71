#include "clients/cli/term/graph.h"

#include "base/text.h"

/* The directions in which lines leave a cell. */
enum { UP = 1, DOWN = 2, LEFT = 4, RIGHT = 8 };
static const char *const glyphs[] = {" ", "╵", "╷", "│", "╴", "╯", "╮", "┤",
                                     "╶", "╰", "╭", "├", "─", "┴", "┬", "┼"};

/* The lane that leads to `hash`, else a free one, which may be new. `cells` marks the lanes that
 * this row has already used, and may be NULL. */
static enum err choose_lane(size_t *lane, struct graph *graph, const char *hash,
                            const uint8_t *cells, struct error *err)
{
    text_list *lanes = &graph->lanes;

    for (*lane = 0; *lane < lanes->count; ++*lane)
        if (text_equal(lanes->items[*lane], hash))
            return OK;
    for (*lane = 0; *lane < lanes->count; ++*lane)
        if (!lanes->items[*lane] && !(cells && cells[*lane]))
            return OK;
    TRY_ALLOC(VEC_PUSH(graph->arena, lanes, NULL));
    return OK;
}

static void join(uint8_t *cells, size_t a, size_t b)
{
    for (size_t at = a < b ? a : b; at < (a < b ? b : a); at++) {
        cells[at] |= RIGHT;
        cells[at + 1] |= LEFT;
    }
}

enum err graph_add_row(struct buf *row, struct graph *graph, const char *hash,
                       const json_t *parents, struct error *err)
{
    text_list *lanes = &graph->lanes;
    size_t own;

    TRY(choose_lane(&own, graph, hash, NULL, err));
    uint8_t *cells = arena_array(graph->arena, lanes->count + json_array_size(parents), 1);
    TRY_ALLOC(cells);
    for (size_t i = 0; i < lanes->count; i++) {
        cells[i] |= lanes->items[i] || i == own ? UP : 0;
        if (text_equal(lanes->items[i], hash)) {
            join(cells, own, i);
            lanes->items[i] = NULL;
        }
    }
    for (size_t i = 0; i < json_array_size(parents); i++) {
        const char *parent = json_string_value(json_array_get(parents, i));
        size_t lane = own;

        if (i > 0)
            TRY(choose_lane(&lane, graph, parent, cells, err));
        lanes->items[lane] = parent;
        join(cells, own, lane);
    }
    for (size_t i = 0; i < lanes->count; i++)
        buf_printf(row, "%s%s", i == own ? "●" : glyphs[cells[i] | (lanes->items[i] ? DOWN : 0)],
                   cells[i] & RIGHT ? "─" : " ");
    while (lanes->count > 0 && !lanes->items[lanes->count - 1])
        lanes->count--;
    buf_set_size(row, row->size > 0 ? row->size - 1 : 0);
    return buf_check(row, err);
}
