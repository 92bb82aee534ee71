#include "clients/cli/import/adopt.h"

#include "base/name.h"
#include "base/text.h"

/* A copy whose replies go to `arena`, since the metadata of a whole catalog may not fit in memory.
 */
static struct cli scoped(const struct cli *cli, struct arena *arena)
{
    struct cli copy = *cli;

    copy.arena = arena;
    return copy;
}

enum err adopt_check_branch(struct cli *cli, const char *branch, struct error *err)
{
    json_t *reply;

    TRY(cli_get(&reply, cli, cli_path(cli, "/weir/v1/refs?name=%s", branch), err));

    const json_t *ref = json_array_get(json_object_get(reply, "refs"), 0);
    if (text_equal(json_text_at(ref, "type"), "branch") &&
        !json_is_true(json_object_get(ref, "protected")))
        return OK;
    error_format(err, ERR_INVALID, "'%s' is not a work branch", branch);
    return error_set_hint(err, "import on a branch from `weir branch create`, and publish that");
}

/* The size of `s3://bucket`, or of `file:` and its like. */
static size_t bucket_size(const char *location)
{
    const char *authority = strstr(location, "://");

    return authority ? (size_t)(strchrnul(authority + strlen("://"), '/') - location)
                     : strcspn(location, "/");
}

/* Widens a folder of the same bucket until it holds `folder` too, or else adds that. */
static enum err add_folder(text_list *folders, struct arena *arena, const char *folder,
                           struct error *err)
{
    size_t bucket = bucket_size(folder);

    VEC_EACH(known, folders) {
        size_t shared = bucket;

        if (bucket_size(*known) != bucket || strncmp(*known, folder, bucket) != 0)
            continue;
        for (size_t i = bucket; (*known)[i] && (*known)[i] == folder[i]; i++)
            if (folder[i] == '/')
                shared = i;
        TRY_ALLOC(*known = arena_printf(arena, "%.*s/", (int)shared, folder));
        return OK;
    }
    TRY_ALLOC(VEC_PUSH(arena, folders, folder));
    return OK;
}

/* The folder that holds a table's own, with its slash. */
static const char *folder_above(struct arena *arena, const char *location, size_t size)
{
    const char *slash = memrchr(location, '/', size && location[size - 1] == '/' ? size - 1 : size);
    size_t bucket = bucket_size(location);

    return arena_printf(
        arena, "%.*s/",
        (int)(slash && slash > location + bucket ? (size_t)(slash - location) : bucket), location);
}

/* Only the server knows every spelling of its warehouses, and `config` takes any place in one. */
static enum err check_place(text_list *folders, struct cli *cli, const char *location,
                            struct error *err)
{
    ARENA(scratch);
    struct cli asking = scoped(cli, &scratch);
    json_t *reply;

    if (!location)
        return OK;
    enum err code = cli_get(&reply, &asking,
                            cli_path(&asking, "/iceberg/v1/config?warehouse=%s", location), err);
    if (code != ERR_INVALID)
        return code;
    error_clear(err);

    const char *metadata = strstr(location, "/metadata/");
    const char *folder = folder_above(cli->arena, location,
                                      metadata ? (size_t)(metadata - location) : strlen(location));
    TRY_ALLOC(folder);
    return add_folder(folders, cli->arena, folder, err);
}

enum err adopt_missing_warehouses(text_list *folders, struct cli *cli,
                                  const struct inventory *inventory, struct error *err)
{
    *folders = (text_list){0};
    VEC_EACH(item, &inventory->items) {
        TRY(check_place(folders, cli, item->file, err));
        TRY(check_place(folders, cli, item->location, err));
        TRY(check_place(folders, cli, item->data_path, err));
    }
    return OK;
}

static bool lists(const json_t *list, const char *key, json_t *wanted)
{
    json_auto_t *owned = wanted;

    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_object_get(json_array_get(list, i), key), owned))
            return true;
    return false;
}

/* Some catalogs keep state beside the file, which would be lost without a word. */
static enum err check_agreement(const json_t *metadata, const struct item *item, bool is_current,
                                struct error *err)
{
    const char *uuid = json_text_at(metadata, item->kind == ITEM_VIEW ? "view-uuid" : "table-uuid");
    bool has_snapshot = json_int_at(metadata, "current-snapshot-id", -1) == item->snapshot_id;

    if (!is_current)
        has_snapshot =
            item->snapshot_id == -1 || lists(json_object_get(metadata, "snapshots"), "snapshot-id",
                                             json_integer(item->snapshot_id));
    if (!item->uuid || (text_equal(uuid, item->uuid) && has_snapshot))
        return OK;
    error_format(err, ERR_CONFLICT, "%s does not hold what the other catalog serves", item->file);
    return error_set_hint(
        err, "commit to the table there once more, and import it again with --overwrite");
}

enum err adopt_look(enum standing *standing, struct cli *cli, const char *branch,
                    const struct item *item, struct error *err)
{
    ARENA(scratch);
    struct cli asking = scoped(cli, &scratch);
    const char *parent = name_parent(&scratch, item->name);
    json_t *reply;

    TRY_ALLOC(parent);
    const char *path =
        item->kind == ITEM_NAMESPACE
            ? cli_path(&asking, "/iceberg/v1/%s/namespaces/%s", branch, item->name)
            : cli_path(&asking, "/iceberg/v1/%s/namespaces/%s/%s/%s", branch, parent,
                       item->kind == ITEM_VIEW ? "views" : "tables", name_leaf(item->name));
    enum err code = cli_get(&reply, &asking, path, err);

    *standing = STANDING_ABSENT;
    if (code == ERR_NOT_FOUND) {
        error_clear(err);
        return OK;
    }
    TRY(code);

    const json_t *metadata = json_object_get(reply, "metadata");
    bool imported =
        item->kind == ITEM_NAMESPACE ||
        text_equal(json_text_at(reply, "metadata-location"), item->file) ||
        lists(json_object_get(metadata, "metadata-log"), "metadata-file", json_string(item->file));
    *standing = imported ? STANDING_IMPORTED : STANDING_TAKEN;
    return imported ? check_agreement(metadata, item, false, err) : OK;
}

static enum err create_namespace(struct cli *cli, const char *branch, const struct item *item,
                                 struct error *err)
{
    text_list levels = {0};
    json_t *reply;

    TRY(name_split(&levels, cli->arena, item->name, err));
    /* New tables belong in Weir's warehouse, not where the other catalog would put them. */
    json_object_del(item->properties, "location");
    return cli_send(&reply, cli, "POST", cli_path(cli, "/iceberg/v1/%s/namespaces", branch),
                    json_pack("{so sO*}", "namespace", json_text_array(&levels), "properties",
                              item->properties),
                    err);
}

enum err adopt_item(struct cli *cli, const char *branch, const struct item *item, bool overwrite,
                    struct error *err)
{
    ARENA(scratch);
    struct cli asking = scoped(cli, &scratch);
    const char *parent = name_parent(&scratch, item->name);
    json_t *reply;

    TRY_ALLOC(parent);
    if (item->kind == ITEM_NAMESPACE)
        return create_namespace(&asking, branch, item, err);
    TRY(cli_send(&reply, &asking, "POST",
                 cli_path(&asking, "/iceberg/v1/%s/namespaces/%s/%s", branch, parent,
                          item->kind == ITEM_VIEW ? "register-view" : "register"),
                 json_pack("{ss ss sb}", "name", name_leaf(item->name), "metadata-location",
                           item->file, "overwrite", overwrite),
                 err));
    return check_agreement(json_object_get(reply, "metadata"), item, true, err);
}
