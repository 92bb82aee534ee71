/* The APIs that the server serves, and `weir-server routes`, which lists them. */
#include "base/file.h"
#include "coordinator/api/http/http.h"
#include "coordinator/auth/auth.h"
#include "coordinator/server/command.h"

#include <unistd.h>

const struct api *const server_apis[] = {
    &iceberg_api, &iceberg_api, &nessie_api,
    &weir_api,    &status_api, /* last: its base fits every path */
    NULL,
};

static json_t *route_json(const struct api *api, const struct route *route)
{
    // clang-format off
    return json_pack("{ss ss ss+ ss? sb sb sb}",
                     "api", api->base,
                     "method", route->method,
                     "path", api->base, route->path,
                     "role", route->flags & ROUTE_OPEN ? NULL : role_name(route->role),
                     "moves_ref", (route->flags & ROUTE_MOVES_REF) != 0,
                     "deadline", (route->flags & ROUTE_NO_DEADLINE) == 0,
                     "privileged", (route->flags & ROUTE_PRIVILEGED) != 0);
    // clang-format on
}

static enum err print_routes(const struct invocation *invocation, struct error *err)
{
    BUF(out);

    (void)invocation;
    for (const struct api *const *api = server_apis; *api; api++) {
        for (size_t i = 0; i < (*api)->route_count; i++) {
            json_auto_t *route = route_json(*api, &(*api)->routes[i]);

            TRY_ALLOC(route);
            buf_add_text(&out, out.size ? ",\n  " : "[\n  ");
            TRY(json_write(&out, route, err));
        }
    }
    buf_add_text(&out, "\n]\n");
    TRY(buf_check(&out, err));
    return file_write_descriptor(STDOUT_FILENO, buf_slice(&out), "the output", err);
}

const struct command routes_command = {
    "routes", "", "Print every HTTP route and the role that it needs, as JSON.", NULL,
    print_routes};
