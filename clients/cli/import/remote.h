/* Reading another Iceberg REST catalog. Its token goes only to the host that the user named. */
#pragma once

#include "clients/cli/import/inventory.h"

struct remote {
    struct http_client *http;
    const char *token;
    const char *base;      /* up to and with the prefix */
    const char *separator; /* of a namespace's levels, escaped */
    bool has_views;
};

/* Signs in and reads the catalog's configuration. It lasts as long as `arena`. */
enum err remote_open(struct remote *remote, struct arena *arena, const struct rest_source *source,
                     struct error *err) MUST_CHECK;
/* `path` is escaped, and lies below the prefix. */
enum err remote_get(json_t **reply, struct arena *arena, const struct remote *remote,
                    const char *path, struct error *err) MUST_CHECK;
