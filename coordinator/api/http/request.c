#include "base/text.h"
#include "coordinator/api/http/exchange.h"

#include <inttypes.h>
#include <microhttpd.h>
#include <strings.h>

static const char *find_field(const field_list *fields, const char *name)
{
    VEC_EACH(field, fields)
        if (strcmp(field->name, name) == 0)
            return field->value;
    return NULL;
}

const char *request_param(const struct request *request, const char *name)
{
    return find_field(&exchange_of(request)->params, name);
}

const char *request_query(const struct request *request, const char *name)
{
    return find_field(&exchange_of(request)->query, name);
}

const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(exchange_of(request)->connection, MHD_HEADER_KIND, name);
}

enum err request_query_all(text_list *values, struct request *request, const char *name,
                           struct error *err)
{
    *values = (text_list){0};
    VEC_EACH(field, &exchange_of(request)->query)
        if (strcmp(field->name, name) == 0)
            TRY_ALLOC(VEC_PUSH(request->arena, values, field->value));
    return OK;
}

enum err request_query_int(int64_t *number, const struct request *request, const char *name,
                           int64_t least, int64_t most, struct error *err)
{
    const char *text = request_query(request, name);
    int64_t value;

    if (!text)
        return OK;
    if (!text_to_int(&value, text) || value < least || value > most)
        return error_set(err, ERR_INVALID,
                         "'%s' must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                         name, least, most, text);
    *number = value;
    return OK;
}

enum err request_query_bool(bool *flag, const struct request *request, const char *name,
                            struct error *err)
{
    const char *text = request_query(request, name);

    if (!text)
        return OK;
    if (strcasecmp(text, "true") != 0 && strcasecmp(text, "false") != 0)
        return error_set(err, ERR_INVALID, "'%s' must be true or false, not '%s'", name, text);
    *flag = strcasecmp(text, "true") == 0;
    return OK;
}

enum err request_json(json_t **object, struct request *request, struct error *err)
{
    if (request->body.size == 0)
        return error_set(err, ERR_INVALID, "the request needs a JSON object as its body");
    TRY(body_expect_json(exchange_of(request), err));
    if (json_read(object, request->arena, request->body, err) != OK)
        return error_wrap(err, "the request's body");
    if (!json_is_object(*object))
        return error_set(err, ERR_INVALID, "the request's body must be a JSON object");
    return OK;
}

/* The header's value, if it is nothing but a host and a port. */
static const char *host_header(const struct request *request, const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._:[]";
    const char *host = request_header(request, name);

    return host && *host && !host[strspn(host, allowed)] ? host : NULL;
}

/* A proxy's headers need no trust here: they shape only the reply to the request that bears them.
 */
const char *request_origin(struct request *request)
{
    const struct http_server *server = exchange_of(request)->server;
    const char *host = host_header(request, "X-Forwarded-Host");
    bool secure =
        server->settings->key || text_equal(request_header(request, "X-Forwarded-Proto"), "https");

    if (!host)
        host = host_header(request, "Host");
    if (!host)
        return server->url;
    return arena_printf(request->arena, "%s://%s", secure ? "https" : "http", host);
}

void request_note_privileged(struct request *request, const char *what)
{
    exchange_of(request)->privileged = what ? what : "";
}

bool request_may_wait(const struct request *request)
{
    return exchange_of(request)->on_worker;
}
