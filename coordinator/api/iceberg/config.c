/* What an engine is told when it connects. */
#include "coordinator/api/iceberg/handlers.h"

#include "base/text.h"
#include "coordinator/api/iceberg/address.h"
#include "coordinator/api/iceberg/replay.h"

/* One escaped segment. A pinned ref becomes its hash here, so it is resolved just once. */
static enum err make_prefix(const char **prefix, struct request *request,
                            const struct address *address, struct error *err)
{
    struct resolved resolved;
    size_t count;
    BUF(out);

    TRY(address_resolve(&resolved, request, address, err));
    text_add_percent(&out, resolved.ref.name ? resolved.ref.name : "");
    if (resolved.pinned || !resolved.ref.name)
        buf_printf(&out, "%%40%s", oid_hex(&resolved.commit.link.id).text);
    if (address->warehouse != blobs_warehouses(&count, request->services->blobs)) {
        text_add_percent(&out, "|");
        text_add_percent(&out, address->warehouse->name);
    }
    TRY_ALLOC(*prefix = buf_finish(&out, request->arena));
    return OK;
}

static json_t *endpoints(void)
{
    json_t *list = json_array();

    for (const struct route *route = iceberg_api.routes;
         route < iceberg_api.routes + iceberg_api.route_count; route++)
        if (route->handle != iceberg_config && route->handle != iceberg_token)
            json_array_append_new(list, json_sprintf("%s /v1/{prefix}%s", route->method,
                                                     route->path + strlen(ICEBERG_BASE)));
    return list;
}

/* Nessie's Spark extensions find the rest of the server through these. */
static json_t *overrides(const char *origin)
{
    return json_pack("{ss ss+ ss+ ss ss}", "nessie.is-nessie-catalog", "true",
                     "nessie.core-base-uri", origin, "/api/", "nessie.iceberg-base-uri", origin,
                     "/iceberg/", "nessie.default-branch.name", REF_DEFAULT,
                     "nessie.prefix-pattern", "{ref}|{warehouse}");
}

enum err iceberg_config(struct request *request, struct error *err)
{
    const char *origin = request_origin(request);
    struct address address;
    const char *prefix;

    TRY_ALLOC(origin);
    TRY(address_of_connection(&address, request, err));
    TRY(make_prefix(&prefix, request, &address, err));
    /* The prefix is only a default: Spark's USE REFERENCE sets its own and keeps the warehouse. */
    return reply_json(request, 200,
                      json_pack("{s{ss} so so ss}", "defaults", "prefix", prefix, "overrides",
                                overrides(origin), "endpoints", endpoints(),
                                "idempotency-key-lifetime", REPLAY_LIFETIME),
                      err);
}
