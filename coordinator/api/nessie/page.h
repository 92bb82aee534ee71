/* One page of a listing: its filter, its size, and the token that leads to the next. */
#pragma once

#include "coordinator/api/http/http.h"
#include "coordinator/api/nessie/cel/cel.h"

struct page {
    struct request *request;
    const struct cel *filter; /* or NULL */
    size_t most;              /* 0 for all */
    const char *resume;       /* the position that the request's token holds, or NULL */
    json_t *items;
    const char *token; /* once it is set, the page is full */
};

/* `fields` are what the filter may read; `usual` is the size of a page unless the request gives
 * one. */
enum err page_open(struct page *page, struct request *request, const char *const *fields,
                   size_t usual, struct error *err) MUST_CHECK;
/* For a page with a filter. Steals `scope`. */
enum err page_test(bool *passes, const struct page *page, json_t *scope, struct error *err)
    MUST_CHECK;
bool page_has_room(const struct page *page);
/* Ends the page; the next request gets `position` as its `resume`. */
enum err page_close(struct page *page, const char *position, struct error *err) MUST_CHECK;
/* Adds the items under `member`, and the token, to `body`, which it steals. */
enum err page_reply(const struct page *page, const char *member, json_t *body, struct error *err)
    MUST_CHECK;

/* Whether the request has `fetch=ALL`. */
enum err nessie_fetches_all(bool *all, const struct request *request, struct error *err) MUST_CHECK;
