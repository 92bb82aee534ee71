/* The server's description of itself, and the settings that Nessie's own tools keep on a server.
 * Weir stores those for them and does not act on them. */
#include "base/text.h"
#include "coordinator/api/nessie/handlers.h"
#include "vcs/commit.h"
#include "vcs/ref.h"

#define SPEC_VERSION "2.2.0"
#define GARBAGE_COLLECTOR "GARBAGE_COLLECTOR"

enum err nessie_get_config(struct request *request, struct error *err)
{
    return reply_json(request, 200,
                      json_pack("{s:s, s:i, s:i, s:i, s:s, s:s}", "defaultBranch", REF_DEFAULT,
                                "minSupportedApiVersion", 2, "maxSupportedApiVersion", 2,
                                "actualApiVersion", 2, "specVersion", SPEC_VERSION,
                                "noAncestorHash", oid_hex(&commit_root()->id).text),
                      err);
}

static enum err require_known(const char *type, struct error *err)
{
    if (text_equal(type, GARBAGE_COLLECTOR))
        return OK;
    return error_set(
        err, ERR_INVALID,
        "Repository config type bundle for '%s' is not available on the Nessie server side", type);
}

/* NULL if none is stored. */
static enum err load(json_t **config, struct arena *arena, struct kv *kv, struct error *err)
{
    struct slice stored;

    *config = NULL;
    TRY(kv_get(&stored, arena, kv, KV_SETTINGS, slice_text(GARBAGE_COLLECTOR), err));
    return stored.data ? json_read(config, arena, stored, err) : OK;
}

enum err nessie_get_repository_config(struct request *request, struct error *err)
{
    text_list types = {0};
    json_t *config = NULL;

    TRY(request_query_all(&types, request, "type", err));
    if (text_list_has(&types, GARBAGE_COLLECTOR))
        TRY(load(&config, request->arena, repo_kv(request->services->repo), err));
    return reply_json(request, 200, json_pack("{s:[O*]}", "configs", config), err);
}

struct replacement {
    struct arena *arena;
    struct slice config;
    json_t *previous;
};

static enum err replace(struct kv *txn, void *context, struct error *err)
{
    struct replacement *replacement = context;

    TRY(load(&replacement->previous, replacement->arena, txn, err));
    return kv_put(txn, KV_SETTINGS, slice_text(GARBAGE_COLLECTOR), replacement->config, err);
}

enum err nessie_update_repository_config(struct request *request, struct error *err)
{
    struct replacement replacement = {.arena = request->arena};
    json_t *body, *config;
    const char *type;

    TRY(request_json(&body, request, err));
    TRY(json_get_object(&config, body, "config", JSON_REQUIRED, err));
    TRY(json_get_text(&type, config, "type", JSON_REQUIRED, err));
    TRY(require_known(type, err));
    TRY(json_canonical(&replacement.config, request->arena, config, err));
    TRY(kv_write(repo_kv(request->services->repo), replace, &replacement, err));
    return reply_json(request, 200, json_pack("{s:O?}", "previous", replacement.previous), err);
}
