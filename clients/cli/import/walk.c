/* Finds every namespace, table and view of another catalog. */
#include "clients/cli/import/remote.h"

#include "base/name.h"
#include "base/text.h"

struct walk {
    struct inventory *inventory;
    struct remote remote;
    struct map visited; /* namespaces */
};

static const char *const collections[] = {
    [ITEM_NAMESPACE] = "namespaces", [ITEM_TABLE] = "tables", [ITEM_VIEW] = "views"};

static enum err escape_namespace(const char **escaped, const struct walk *walk, const char *name,
                                 struct error *err)
{
    text_list levels = {0};
    BUF(out);

    TRY(name_split(&levels, walk->inventory->arena, name, err));
    VEC_EACH(level, &levels) {
        buf_add_text(&out, level == levels.items ? "" : walk->remote.separator);
        text_add_percent(&out, *level);
    }
    TRY_ALLOC(*escaped = buf_finish(&out, walk->inventory->arena));
    return OK;
}

/* The items of every page, in one array. `path` ends where a parameter can follow. */
static enum err list_all(json_t **items, const struct walk *walk, const char *path, const char *key,
                         struct error *err)
{
    struct arena *arena = walk->inventory->arena;
    text_list tokens = {0};
    const char *token = "";

    TRY_ALLOC(path);
    TRY_ALLOC(*items = json_adopt(arena, json_array()));
    do {
        json_t *page;
        json_t *listed;
        BUF(url);

        if (text_list_has(&tokens, token))
            return error_set(err, ERR_IO, "the other catalog's pages go round in a circle");
        TRY_ALLOC(VEC_PUSH(arena, &tokens, token));
        buf_printf(&url, "%spageToken=", path);
        text_add_percent(&url, token);
        TRY(buf_check(&url, err));
        TRY(remote_get(&page, arena, &walk->remote, buf_text(&url), err));
        TRY(json_get_array(&listed, page, key, JSON_REQUIRED, err));
        TRY_ALLOC(json_array_extend(*items, listed) == 0);
        token = json_text_at(page, "next-page-token");
    } while (token && *token);
    return OK;
}

static bool keep_text(const char **kept, struct arena *arena, const json_t *object, const char *key)
{
    const char *text = json_text_at(object, key);

    return !text || (*kept = arena_strdup(arena, text));
}

static enum err describe(struct item *item, const struct walk *walk, const char *escaped_namespace,
                         struct error *err)
{
    struct arena *arena = walk->inventory->arena;
    json_t *reply;
    json_t *metadata;
    ARENA(scratch);
    BUF(path);

    buf_printf(&path, "namespaces/%s/%s/", escaped_namespace, collections[item->kind]);
    text_add_percent(&path, name_leaf(item->name));
    TRY(buf_check(&path, err));
    TRY(remote_get(&reply, &scratch, &walk->remote, buf_text(&path), err));
    TRY(json_get_object(&metadata, reply, "metadata", JSON_REQUIRED, err));
    item->snapshot_id = json_int_at(metadata, "current-snapshot-id", -1);
    TRY_ALLOC(keep_text(&item->file, arena, reply, "metadata-location") &&
              keep_text(&item->location, arena, metadata, "location") &&
              keep_text(&item->data_path, arena, json_object_get(metadata, "properties"),
                        "write.data.path") &&
              keep_text(&item->uuid, arena, metadata,
                        item->kind == ITEM_VIEW ? "view-uuid" : "table-uuid"));
    return item->file
               ? OK
               : error_set(err, ERR_UNSUPPORTED, "the other catalog gives no metadata file for it");
}

static enum err add_namespace(const struct walk *walk, const char *name, struct error *err)
{
    struct inventory *inventory = walk->inventory;
    struct item item = {.kind = ITEM_NAMESPACE, .name = name};
    const char *parent = name_parent(inventory->arena, name);
    const char *path;
    json_t *reply;

    TRY_ALLOC(parent);
    if (map_get(&inventory->names, slice_text(name)))
        return OK;
    if (*parent && map_get(&walk->visited, slice_text(parent)))
        TRY(add_namespace(walk, parent, err));
    TRY(escape_namespace(&path, walk, name, err));
    TRY_ALLOC(path = arena_printf(inventory->arena, "namespaces/%s", path));
    TRY(remote_get(&reply, inventory->arena, &walk->remote, path, err));
    TRY(json_get_object(&item.properties, reply, "properties", JSON_OPTIONAL, err));
    return inventory_add(inventory, &item, err);
}

static enum err add_contents(const struct walk *walk, const char *namespace, const char *escaped,
                             enum item_kind kind, struct error *err)
{
    struct arena *arena = walk->inventory->arena;
    json_t *identifiers;

    TRY(list_all(&identifiers, walk,
                 arena_printf(arena, "namespaces/%s/%s?", escaped, collections[kind]),
                 "identifiers", err));
    for (size_t i = 0; i < json_array_size(identifiers); i++) {
        struct item item = {.kind = kind};
        const char *leaf;

        TRY(json_get_text(&leaf, json_array_get(identifiers, i), "name", JSON_REQUIRED, err));
        TRY_ALLOC(item.name = arena_printf(arena, "%s" NAME_SEPARATOR "%s", namespace, leaf));
        if (!inventory_wants(walk->inventory, item.name))
            continue;
        TRY(add_namespace(walk, namespace, err));
        if (describe(&item, walk, escaped, err))
            return error_wrap(err, "%s", name_written(arena, item.name));
        TRY(inventory_add(walk->inventory, &item, err));
    }
    return OK;
}

static enum err read_levels(const char **name, struct arena *arena, const json_t *list,
                            struct error *err)
{
    text_list levels = {0};

    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *level = json_string_value(json_array_get(list, i));
        TRY_ALLOC(VEC_PUSH(arena, &levels, level ? level : ""));
    }
    return name_join(name, arena, levels.items, levels.count, err)
               ? error_wrap(err, "a namespace of the other catalog")
               : OK;
}

static enum err visit(struct walk *walk, const char *namespace, struct error *err);

/* Some catalogs list deeper namespaces too, or ignore the parent, so each is visited just once. */
static enum err visit_listed(struct walk *walk, const char *path, struct error *err)
{
    struct arena *arena = walk->inventory->arena;
    json_t *listed;

    TRY(list_all(&listed, walk, path, "namespaces", err));
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const char *name;

        TRY(read_levels(&name, arena, json_array_get(listed, i), err));
        if (map_get(&walk->visited, slice_text(name)))
            continue;
        TRY_ALLOC(map_put(&walk->visited, arena, slice_text(name), walk));
        TRY(visit(walk, name, err));
    }
    return OK;
}

static enum err visit(struct walk *walk, const char *namespace, struct error *err)
{
    const char *escaped;

    TRY(escape_namespace(&escaped, walk, namespace, err));
    if (walk->inventory->patterns.count == 0)
        TRY(add_namespace(walk, namespace, err));
    TRY(add_contents(walk, namespace, escaped, ITEM_TABLE, err));
    if (walk->remote.has_views)
        TRY(add_contents(walk, namespace, escaped, ITEM_VIEW, err));
    return visit_listed(
        walk, arena_printf(walk->inventory->arena, "namespaces?parent=%s&", escaped), err);
}

enum err inventory_read_catalog(struct inventory *inventory, const struct rest_source *source,
                                struct error *err)
{
    struct walk walk = {.inventory = inventory};

    TRY(remote_open(&walk.remote, inventory->arena, source, err));
    return visit_listed(&walk, "namespaces?", err);
}
