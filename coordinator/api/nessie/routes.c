#include "coordinator/api/nessie/handlers.h"
#include "coordinator/api/nessie/wire.h"

/* A ref's name may hold raw slashes, so a route comes before any whose `{ref...}` would swallow it.
 */
static const struct route routes[] = {
    /* The Spark extensions ask for this without their token. */
    {"GET", "/config", nessie_get_config, ROLE_READER, ROUTE_OPEN | ROUTE_QUICK},
    {"GET", "/config/repository", nessie_get_repository_config, ROLE_READER, 0},
    {"POST", "/config/repository", nessie_update_repository_config, ROLE_ADMIN, ROUTE_PRIVILEGED},

    {"GET", "/trees", nessie_list_refs, ROLE_READER, 0},
    {"POST", "/trees", nessie_create_ref, ROLE_WRITER, ROUTE_MOVES_REF},
    {"GET", "/trees/{ref...}/contents/{key}", nessie_get_content, ROLE_READER, 0},
    {"GET", "/trees/{ref...}/diff/{to...}", nessie_get_diff, ROLE_READER, 0},
    {"GET", "/trees/{ref...}/contents", nessie_get_contents_by_query, ROLE_READER, 0},
    {"POST", "/trees/{ref...}/contents", nessie_get_contents_by_body, ROLE_READER, 0},
    {"GET", "/trees/{ref...}/entries", nessie_list_entries, ROLE_READER, 0},
    {"GET", "/trees/{ref...}/history", nessie_get_log, ROLE_READER, 0},
    {"GET", "/trees/{ref...}/recent-changes", nessie_get_recent_changes, ROLE_READER, 0},
    {"POST", "/trees/{ref...}/history/commit", nessie_commit, ROLE_WRITER, ROUTE_MOVES_REF},
    {"POST", "/trees/{ref...}/history/merge", nessie_merge, ROLE_WRITER, ROUTE_MOVES_REF},
    {"POST", "/trees/{ref...}/history/transplant", nessie_transplant, ROLE_WRITER, ROUTE_MOVES_REF},
    {"GET", "/trees/{ref...}", nessie_get_ref, ROLE_READER, 0},
    {"PUT", "/trees/{ref...}", nessie_assign_ref, ROLE_WRITER, ROUTE_MOVES_REF},
    {"DELETE", "/trees/{ref...}", nessie_delete_ref, ROLE_WRITER, ROUTE_MOVES_REF},
};

const struct api nessie_api = {
    .base = "/api/v2",
    .routes = routes,
    .route_count = COUNT_OF(routes),
    .nul_as = '\x1d',
    .reply_error = nessie_reply_error,
};
