#include "coordinator/api/nessie/page.h"

#include "base/mem.h"
#include "base/text.h"

#include <strings.h>

static enum err read_token(struct page *page, const char *token, struct error *err)
{
    size_t size = strlen(token) / 2;
    char *position = arena_array(page->request->arena, size + 1, 1);

    TRY_ALLOC(position);
    if (!text_from_hex(position, size, token) || !text_is_utf8(slice_of(position, size)))
        return error_set(err, ERR_INVALID, "'page-token' is not a token that this server gave");
    page->resume = position;
    return OK;
}

enum err page_open(struct page *page, struct request *request, const char *const *fields,
                   size_t usual, struct error *err)
{
    const char *filter = request_query(request, "filter");
    const char *token = request_query(request, "page-token");
    int64_t most = 0;

    TRY(request_query_int(&most, request, "max-records", 0, INT32_MAX, err));
    *page = (struct page){.request = request, .most = most ? (size_t)most : usual};
    page->items = json_adopt(request->arena, json_array());
    TRY_ALLOC(page->items);
    if (filter && *filter)
        TRY(cel_parse(&page->filter, request->arena, filter, fields, err));
    return token && *token ? read_token(page, token, err) : OK;
}

enum err page_test(bool *passes, const struct page *page, json_t *scope, struct error *err)
{
    json_auto_t *held = scope;

    TRY_ALLOC(held && !mem_failed());
    return cel_test(passes, page->filter, held, err);
}

bool page_has_room(const struct page *page)
{
    return page->most == 0 || json_array_size(page->items) < page->most;
}

enum err page_close(struct page *page, const char *position, struct error *err)
{
    BUF(token);

    text_add_hex(&token, slice_text(position));
    page->token = buf_finish(&token, page->request->arena);
    TRY_ALLOC(page->token);
    return OK;
}

enum err page_reply(const struct page *page, const char *member, json_t *body, struct error *err)
{
    json_object_set(body, member, page->items);
    json_object_set_new(body, "hasMore", json_boolean(page->token));
    json_object_set_new(body, "token", json_text(page->token));
    return reply_json(page->request, 200, body, err);
}

enum err nessie_fetches_all(bool *all, const struct request *request, struct error *err)
{
    const char *fetch = request_query(request, "fetch");

    *all = fetch && strcasecmp(fetch, "ALL") == 0;
    if (fetch && !*all && strcasecmp(fetch, "MINIMAL") != 0)
        return error_set(err, ERR_INVALID, "'fetch' must be MINIMAL or ALL, not '%s'", fetch);
    return OK;
}
