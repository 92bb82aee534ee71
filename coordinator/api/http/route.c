/* From a request's target to its route. A path is split before it is decoded, so an escaped slash
 * stays inside its segment. */
#include "base/text.h"
#include "coordinator/api/http/exchange.h"

enum { MOST_SEGMENTS = 300, MOST_PARAMS = 8 };

struct capture {
    struct slice name;
    size_t first, count; /* segments */
};

struct match {
    text_list segments;
    struct capture captures[MOST_PARAMS];
    size_t capture_count;
};

/* A result may point into `text`. */
static enum err decode(const char **decoded, struct arena *arena, const char *text,
                       bool plus_is_space, char nul_as, struct error *err)
{
    BUF(out);
    struct slice plain = slice_text(text);

    if (strpbrk(text, "%+")) {
        if (!text_from_percent(&out, plain, plus_is_space))
            return error_set(err, ERR_INVALID, "the URL has a broken %% escape");
        for (size_t i = 0; i < out.size; i++)
            if (!out.data[i])
                out.data[i] = nul_as;
        TRY(buf_finish_slice(&plain, &out, arena, err));
    }
    if (!text_is_utf8(plain))
        return error_set(err, ERR_INVALID, "the URL is not UTF-8 text");
    *decoded = (const char *)plain.data;
    return OK;
}

static enum err parse_query(struct exchange *exchange, char *query, struct error *err)
{
    struct arena *arena = &exchange->arena;
    char nul_as = exchange->api->nul_as;

    for (char *value; (value = strsep(&query, "&"));) {
        const char *name = strsep(&value, "=");
        struct field field;

        TRY(decode(&field.name, arena, name, true, nul_as, err));
        TRY(decode(&field.value, arena, value ? value : "", true, nul_as, err));
        TRY_ALLOC(VEC_PUSH(arena, &exchange->query, field));
    }
    return OK;
}

/* Slashes at either end are ignored, since clients join a base and a path each their own way. */
static enum err split_path(text_list *segments, struct exchange *exchange, struct error *err)
{
    const struct api *api = exchange->api;
    const char *path = exchange->target + strlen(api->base);
    char *rest;

    TRY_ALLOC(rest = arena_strdup(&exchange->arena, path + strspn(path, "/")));
    while (rest && *rest) {
        const char *segment;

        if (segments->count == MOST_SEGMENTS)
            return error_set(err, ERR_LIMIT, "the path has more than %d segments", MOST_SEGMENTS);
        TRY(decode(&segment, &exchange->arena, strsep(&rest, "/"), api->plus_is_space, api->nul_as,
                   err));
        TRY_ALLOC(VEC_PUSH(&exchange->arena, segments, segment));
    }
    return OK;
}

static bool fits(struct match *match, const char *pattern, size_t at);

/* `part` is `{name}` or `{name...}`; the latter takes the fewest segments that let the rest fit. */
static bool capture_fits(struct match *match, struct slice part, const char *rest, size_t at)
{
    bool many = part.data[part.size - 2] == '.';
    struct slice name = slice_of(part.data + 1, part.size - strlen(many ? "{...}" : "{}"));
    size_t end = many ? match->segments.count : at + 1;
    size_t slot = match->capture_count;

    if (slot == MOST_PARAMS)
        return false;
    for (size_t last = at; last < end && *match->segments.items[last]; last++) {
        match->captures[slot] = (struct capture){name, at, last + 1 - at};
        match->capture_count = slot + 1;
        if (fits(match, rest, last + 1))
            return true;
    }
    return false;
}

static bool fits(struct match *match, const char *pattern, size_t at)
{
    for (;; at++) {
        pattern += *pattern == '/';
        if (!*pattern || at == match->segments.count)
            return !*pattern && at == match->segments.count;

        const char *segment = match->segments.items[at];
        size_t size = (size_t)(strchrnul(pattern, '/') - pattern);

        if (*pattern == '{')
            return capture_fits(match, slice_of(pattern, size), pattern + size, at);
        if (strncmp(segment, pattern, size) != 0 || segment[size])
            return false;
        pattern += size;
    }
}

static bool route_fits(struct match *match, const struct route *route)
{
    match->capture_count = 0;
    return fits(match, route->path, 0);
}

static const struct route *first_fit(struct match *match, const struct api *api, const char *method)
{
    for (const struct route *route = api->routes; route < api->routes + api->route_count; route++)
        if (strcmp(route->method, method) == 0 && route_fits(match, route))
            return route;
    return strcmp(method, "HEAD") == 0 ? first_fit(match, api, "GET") : NULL;
}

static const char *join(struct arena *arena, const char *const *texts, size_t count,
                        const char *between)
{
    BUF(joined);

    if (count == 1)
        return texts[0];
    for (size_t i = 0; i < count; i++) {
        buf_add_text(&joined, i ? between : "");
        buf_add_text(&joined, texts[i]);
    }
    return buf_finish(&joined, arena);
}

static enum err keep_params(struct exchange *exchange, const struct match *match, struct error *err)
{
    struct arena *arena = &exchange->arena;

    for (size_t i = 0; i < match->capture_count; i++) {
        const struct capture *capture = &match->captures[i];
        struct field param;

        TRY_ALLOC(param.name = arena_copy(arena, capture->name.data, capture->name.size));
        TRY_ALLOC(param.value =
                      join(arena, match->segments.items + capture->first, capture->count, "/"));
        TRY_ALLOC(VEC_PUSH(arena, &exchange->params, param));
    }
    return OK;
}

static enum err explain_no_fit(struct exchange *exchange, struct match *match, struct error *err)
{
    const struct api *api = exchange->api;
    text_list methods = {0};

    for (size_t i = 0; i < api->route_count; i++)
        if (route_fits(match, &api->routes[i]))
            TRY_ALLOC(VEC_PUSH(&exchange->arena, &methods, api->routes[i].method));
    if (methods.count == 0)
        return error_set(err, ERR_NOT_FOUND, "nothing is served at %s", exchange->target);
    text_list_sort_unique(&methods);
    TRY_ALLOC(exchange->allowed = join(&exchange->arena, methods.items, methods.count, ", "));
    return error_set(err, ERR_METHOD, "%s takes %s, not %s", exchange->target, exchange->allowed,
                     exchange->method);
}

static const struct api *find_api(const struct api *const *apis, const char *path)
{
    for (; *apis; apis++) {
        size_t size = strlen((*apis)->base);

        if (strncmp(path, (*apis)->base, size) == 0 && (path[size] == '/' || !path[size]))
            return *apis;
    }
    return NULL;
}

enum err route_find(struct exchange *exchange, struct error *err)
{
    char *query = exchange->target;
    struct match match = {0};

    exchange->api = find_api(exchange->server->settings->apis, strsep(&query, "?"));
    if (!exchange->api)
        return error_set(err, ERR_NOT_FOUND, "nothing is served at %s", exchange->target);
    TRY(split_path(&match.segments, exchange, err));
    exchange->request.route = first_fit(&match, exchange->api, exchange->method);
    if (!exchange->request.route)
        return explain_no_fit(exchange, &match, err);
    TRY(keep_params(exchange, &match, err));
    return parse_query(exchange, query, err);
}
