/* Text for people to read.
 *
 * Whatever is put on a page is made printable, so no name, message or sample can move the cursor,
 * recolour the screen or forge a line. Only the page itself adds line ends and colour. */
#pragma once

#include "base/buf.h"

enum style { PLAIN, BOLD, DIM, RED, GREEN, YELLOW, CYAN, BOLD_RED, BOLD_GREEN, BOLD_YELLOW };

/* A failed append is remembered in `text`. */
struct page {
    struct buf text;
    bool colour;
};

/* An empty page, in colour if the descriptor is a terminal and NO_COLOR is not set. */
struct page page_for(int descriptor);
void page_free(struct page *page);
#define PAGE(name, descriptor) CLEANUP(page_free) struct page name = page_for(descriptor)
/* Writes the page out and empties it. */
enum err page_flush(struct page *page, int descriptor, struct error *err);

void page_put(struct page *page, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same, and then ends the line. */
void page_line(struct page *page, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
void page_end_line(struct page *page);
/* One empty line, unless the page is empty or already ends with one. */
void page_gap(struct page *page);
/* A title in bold, after a gap. */
void page_heading(struct page *page, const char *title);
void page_spaces(struct page *page, size_t count);
/* Text of several lines, each indented. NULL adds nothing. */
void page_block(struct page *page, size_t indent, enum style style, const char *text);
/* One word for a shell, quoted if it must be. */
void page_shell_word(struct page *page, enum style style, const char *word);

/* The columns that printable text takes in a terminal. */
size_t page_width(const char *text);
/* How many of its bytes fit in `columns`. */
size_t page_fit(const char *text, size_t columns);
