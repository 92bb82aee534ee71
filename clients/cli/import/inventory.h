/* What `weir import` is to adopt, read from another catalog or from a list. Nothing here writes. */
#pragma once

#include "base/json.h"
#include "base/map.h"

/* In the order in which they can be created. */
enum item_kind { ITEM_NAMESPACE, ITEM_TABLE, ITEM_VIEW };

/* All but the kind and the name may be NULL. */
struct item {
    enum item_kind kind;
    const char *name;   /* as in base/name.h */
    json_t *properties; /* of a namespace */
    const char *file;   /* the metadata file */
    const char *location, *data_path;
    /* What the other catalog says that the file holds. */
    const char *uuid;
    int64_t snapshot_id;
};

/* Zero but for `arena` and `patterns` is empty. Each namespace comes before what it holds. */
struct inventory {
    struct arena *arena;
    text_list patterns; /* of written names; if there are any, only what matches is wanted */
    VEC(struct item) items;
    struct map names;
};

bool inventory_wants(const struct inventory *inventory, const char *name);
/* Adds it after any of its namespaces that are missing. ERR_INVALID for a name that Weir cannot
 * take, or a table or view that is there already. */
enum err inventory_add(struct inventory *inventory, const struct item *item, struct error *err)
    MUST_CHECK;

/* ERR_INVALID if it has no table or view, or none for one of the patterns. */
enum err inventory_require_matches(const struct inventory *inventory, struct error *err) MUST_CHECK;

/* Lines of a written name and a metadata location. `path` may be `-`. */
enum err inventory_read_list(struct inventory *inventory, const char *path, struct error *err)
    MUST_CHECK;

/* All but `uri` may be NULL. */
struct rest_source {
    const char *uri, *warehouse, *prefix;
    const char *token;
    const char *credential, *oauth_uri, *scope; /* for OAuth; the credential is `[ID:]SECRET` */
    const char *ca_file;
};

enum err inventory_read_catalog(struct inventory *inventory, const struct rest_source *source,
                                struct error *err) MUST_CHECK;
