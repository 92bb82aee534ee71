/* A request's body, within the limits. */
#include "base/gzip.h"
#include "base/json.h"
#include "base/text.h"
#include "coordinator/api/http/exchange.h"

#include <strings.h>

enum {
    OPEN_BODY_BYTES = 64 << 10, /* from someone who has shown no token */
    LEAST_DRAINED_BYTES = 8 << 20,
    DRAINED_BODIES = 4,
    BUFFERED_BODIES = 16, /* of the largest size, in all requests together */
    MOST_INFLATION = 1032,
    MOST_VALUES = 1000000,
    VALUE_BYTES = 100, /* about what jansson takes for one */
};

static size_t configured_limit(const struct exchange *exchange)
{
    return (size_t)exchange->server->settings->limits.body_bytes;
}

static size_t body_limit(const struct exchange *exchange)
{
    size_t limit = configured_limit(exchange);

    return !exchange->request.caller.user && limit > OPEN_BODY_BYTES ? OPEN_BODY_BYTES : limit;
}

static enum err too_large(const struct exchange *exchange, const char *when, struct error *err)
{
    return error_set(err, ERR_LIMIT, "the request's body is larger than %zu bytes%s (%s)",
                     body_limit(exchange), when,
                     body_limit(exchange) == configured_limit(exchange)
                         ? "limits.body_size"
                         : "the limit on routes that need no token");
}

size_t body_declared_size(const struct exchange *exchange)
{
    const char *declared = request_header(&exchange->request, "Content-Length");
    int64_t size;

    if (!declared)
        return 0;
    return text_to_int(&size, declared) ? (size_t)size : SIZE_MAX;
}

bool body_worth_draining(const struct exchange *exchange, size_t size)
{
    return size <= LEAST_DRAINED_BYTES || size <= DRAINED_BODIES * configured_limit(exchange);
}

enum err body_expect(struct exchange *exchange, struct error *err)
{
    const char *encoding = request_header(&exchange->request, "Content-Encoding");

    if (body_declared_size(exchange) > body_limit(exchange))
        return too_large(exchange, "", err);
    if (!encoding || !*encoding || strcasecmp(encoding, "identity") == 0)
        return OK;
    exchange->gzipped = strcasecmp(encoding, "gzip") == 0 || strcasecmp(encoding, "x-gzip") == 0;
    if (!exchange->gzipped)
        return error_set(err, ERR_MEDIA, "a body may be plain or gzip, not '%s'", encoding);
    return OK;
}

static size_t shared_room(const struct exchange *exchange)
{
    return LEAST_DRAINED_BYTES + (BUFFERED_BODIES * configured_limit(exchange));
}

static void give_back(struct exchange *exchange, size_t bytes)
{
    exchange->buffered -= bytes;
    exchange->server->buffered_bytes -= (int64_t)bytes;
}

static enum err take_room(struct exchange *exchange, size_t bytes, struct error *err)
{
    exchange->buffered += bytes;
    if ((size_t)(exchange->server->buffered_bytes += (int64_t)bytes) <= shared_room(exchange))
        return OK;
    give_back(exchange, bytes);
    return error_set(err, ERR_BUSY,
                     "other requests' bodies fill the server's room for them "
                     "(about %d times limits.body_size)",
                     BUFFERED_BODIES);
}

enum err body_add(struct exchange *exchange, struct slice part, struct error *err)
{
    if (exchange->uploaded > body_limit(exchange))
        return too_large(exchange, "", err);
    /* Or a trickle would keep its room for ever. */
    TRY(cancel_check(&exchange->cancel, err));
    TRY(take_room(exchange, part.size, err));
    buf_add(&exchange->upload, part.data, part.size);
    return buf_check(&exchange->upload, err);
}

static enum err inflate_body(struct exchange *exchange, struct error *err)
{
    struct slice *body = &exchange->request.body;
    size_t most = body_limit(exchange);

    if (body->size < most / MOST_INFLATION)
        most = body->size * MOST_INFLATION;
    TRY(take_room(exchange, most, err));
    enum err code = gzip_inflate(body, &exchange->arena, *body, most, err);
    give_back(exchange, code == OK ? most - body->size : most);
    if (code == ERR_LIMIT)
        return too_large(exchange, " after gzip", err);
    return code == OK ? OK : error_wrap(err, "the request's body");
}

enum err body_finish(struct exchange *exchange, struct error *err)
{
    exchange->request.body = slice_of(buf_text(&exchange->upload), exchange->upload.size);
    return exchange->gzipped && exchange->upload.size > 0 ? inflate_body(exchange, err) : OK;
}

enum err body_expect_json(struct exchange *exchange, struct error *err)
{
    size_t values = json_estimate_values(exchange->request.body), half = shared_room(exchange) / 2;

    if (values > MOST_VALUES)
        return error_set(err, ERR_LIMIT, "the request's body is past the limit of %d JSON values",
                         MOST_VALUES);
    /* Any one body must fit when it is alone. */
    return take_room(exchange, values * VALUE_BYTES < half ? values * VALUE_BYTES : half, err);
}

void body_discard(struct exchange *exchange)
{
    if (exchange->buffered)
        give_back(exchange, exchange->buffered);
    buf_free(&exchange->upload);
}
