#include "clients/cli/import/inventory.h"

#include "base/name.h"
#include "base/text.h"
#include "clients/lib/text_file.h"

#define BLANKS " \t\r"
enum { LIST_MOST_BYTES = 64 << 20 };

bool inventory_wants(const struct inventory *inventory, const char *name)
{
    VEC_EACH(pattern, &inventory->patterns)
        if (text_matches_any_case(*pattern, name_written(inventory->arena, name)))
            return true;
    return inventory->patterns.count == 0;
}

static enum err check_name(const struct inventory *inventory, const struct item *item,
                           struct error *err)
{
    const char *written = name_written(inventory->arena, item->name);

    if (name_validate(item->name, err))
        return error_wrap(err, "%s", written);
    if (strchr(item->name, '@')) {
        error_format(err, ERR_INVALID, "%s has an @ in its name, which Weir would read as a ref",
                     written);
        return error_set_hint(err, "rename it, or leave it out with --tables");
    }
    if (item->kind != ITEM_NAMESPACE && !strstr(item->name, NAME_SEPARATOR))
        return error_set(err, ERR_INVALID, "%s has no namespace", written);
    return OK;
}

enum err inventory_add(struct inventory *inventory, const struct item *item, struct error *err)
{
    static const enum item_kind kinds[] = {ITEM_NAMESPACE, ITEM_TABLE, ITEM_VIEW};
    const enum item_kind *known = map_get(&inventory->names, slice_text(item->name));
    const char *parent = name_parent(inventory->arena, item->name);

    TRY_ALLOC(parent);
    TRY(check_name(inventory, item, err));
    if (known && *known == ITEM_NAMESPACE && item->kind == ITEM_NAMESPACE)
        return OK;
    if (known)
        return error_set(err, ERR_INVALID, "the name %s is used twice",
                         name_written(inventory->arena, item->name));
    if (*parent)
        TRY(inventory_add(inventory, &(struct item){.kind = ITEM_NAMESPACE, .name = parent}, err));
    TRY_ALLOC(map_put(&inventory->names, inventory->arena, slice_text(item->name),
                      (void *)&kinds[item->kind]));
    TRY_ALLOC(VEC_PUSH(inventory->arena, &inventory->items, *item));
    return OK;
}

static bool has_match(const struct inventory *inventory, const char *pattern)
{
    VEC_EACH(item, &inventory->items)
        if (item->kind != ITEM_NAMESPACE &&
            text_matches_any_case(pattern, name_written(inventory->arena, item->name)))
            return true;
    return false;
}

enum err inventory_require_matches(const struct inventory *inventory, struct error *err)
{
    VEC_EACH(pattern, &inventory->patterns)
        if (!has_match(inventory, *pattern))
            return error_set(err, ERR_INVALID, "no table or view matches '%s'", *pattern);
    return has_match(inventory, "*")
               ? OK
               : error_set(err, ERR_INVALID, "there is no table or view to import");
}

/* A name ends at the first blank or comma outside its quotes. */
static char *cut_name(char *line)
{
    for (bool quoted = false; *line && (quoted || !strchr(BLANKS ",", *line)); line++)
        quoted ^= *line == '"';
    if (*line)
        *line++ = '\0';
    return line + strspn(line, BLANKS ",");
}

static enum err read_line(struct inventory *inventory, char *line, struct error *err)
{
    struct item item = {.kind = ITEM_TABLE};
    size_t size = strlen(line);

    while (size && strchr(BLANKS, line[size - 1]))
        line[--size] = '\0';
    line += strspn(line, BLANKS);
    if (!*line || *line == '#')
        return OK;
    item.file = cut_name(line);
    if (*item.file != '/' && !strstr(item.file, ":/"))
        return error_set(err, ERR_INVALID,
                         "expected a table's name and then the full location of its metadata file");
    TRY(name_parse(&item.name, inventory->arena, line, err));
    return inventory_wants(inventory, item.name) ? inventory_add(inventory, &item, err) : OK;
}

enum err inventory_read_list(struct inventory *inventory, const char *path, struct error *err)
{
    const char *text;
    char *rest;

    TRY(text_file_read(&text, inventory->arena, path, LIST_MOST_BYTES, err));
    TRY_ALLOC(rest = arena_strdup(inventory->arena, text));
    for (size_t number = 1; rest; number++)
        if (read_line(inventory, strsep(&rest, "\n"), err))
            return error_wrap(err, "%s:%zu", path, number);
    return OK;
}
