#include "base/name.h"

#include "base/text.h"

static enum err refuse(const char *name, const char *fault, struct error *err)
{
    BUF(written);
    BUF(shown);

    name_add_written(&written, name);
    text_add_printable(&shown, buf_text(&written));
    return error_set(err, ERR_INVALID, "the name '%s' %s", buf_text(&shown), fault);
}

enum err name_validate(const char *name, struct error *err)
{
    size_t levels = 1;

    if (strlen(name) > NAME_MAX_BYTES)
        return error_set(err, ERR_LIMIT, "a name is longer than the limit of %d bytes",
                         NAME_MAX_BYTES);
    if (!text_is_utf8(slice_text(name)))
        return refuse(name, "is not UTF-8", err);
    for (const char *c = name;; c++) {
        bool ends_level = *c == '\0' || *c == *NAME_SEPARATOR;
        if (ends_level && (c == name || c[-1] == *NAME_SEPARATOR))
            return refuse(name, "has an empty level", err);
        if (*c == '\0')
            return OK;
        if (ends_level && ++levels > NAME_MAX_LEVELS)
            return error_set(err, ERR_LIMIT, "a name has more than the limit of %d levels",
                             NAME_MAX_LEVELS);
        if (!ends_level && ((unsigned char)*c < 0x20 || *c == 0x7F))
            return refuse(name, "holds a control character", err);
    }
}

enum err name_join(const char **name, struct arena *arena, const char *const *levels, size_t count,
                   struct error *err)
{
    BUF(joined);

    for (size_t i = 0; i < count; i++) {
        if (strchr(levels[i], *NAME_SEPARATOR))
            return error_set(err, ERR_INVALID, "a level of a name holds a control character");
        buf_add_text(&joined, i > 0 ? NAME_SEPARATOR : "");
        buf_add_text(&joined, levels[i]);
    }
    *name = buf_finish(&joined, arena);
    TRY_ALLOC(*name);
    return name_validate(*name, err);
}

enum err name_split(text_list *levels, struct arena *arena, const char *name, struct error *err)
{
    char *rest = arena_strdup(arena, name);

    TRY_ALLOC(rest);
    *levels = (text_list){0};
    while (rest && *name) {
        const char *level = strsep(&rest, NAME_SEPARATOR);
        TRY_ALLOC(VEC_PUSH(arena, levels, level));
    }
    return OK;
}

/* Copies one level and returns what follows it; NULL if its quote never closes. */
static const char *read_level(struct buf *level, const char *written)
{
    if (*written != '"') {
        size_t length = strcspn(written, ".");
        buf_add(level, written, length);
        return written + length;
    }
    for (const char *c = written + 1; *c; c++) {
        if (*c == '"' && *++c != '"')
            return c;
        buf_add_char(level, *c);
    }
    return NULL;
}

enum err name_parse(const char **name, struct arena *arena, const char *written, struct error *err)
{
    text_list levels = {0};
    const char *rest = written;

    do {
        BUF(level);
        rest = read_level(&level, rest);
        if (!rest || (*rest != '.' && *rest != '\0'))
            return error_set(err, ERR_INVALID, "the name '%s' has a misplaced quote", written);
        const char *text = buf_finish(&level, arena);
        TRY_ALLOC(text && VEC_PUSH(arena, &levels, text));
    } while (*rest++ == '.');
    return name_join(name, arena, levels.items, levels.count, err);
}

static void add_level(struct buf *out, const char *level, size_t length)
{
    if (!memchr(level, '.', length) && !memchr(level, '"', length)) {
        buf_add(out, level, length);
        return;
    }
    buf_add_char(out, '"');
    for (size_t i = 0; i < length; i++)
        buf_add(out, level[i] == '"' ? "\"\"" : &level[i], level[i] == '"' ? 2 : 1);
    buf_add_char(out, '"');
}

void name_add_written(struct buf *out, const char *name)
{
    for (;;) {
        size_t length = strcspn(name, NAME_SEPARATOR);
        add_level(out, name, length);
        if (name[length] == '\0')
            return;
        buf_add_char(out, '.');
        name += length + 1;
    }
}

const char *name_written(struct arena *arena, const char *name)
{
    BUF(out);

    name_add_written(&out, name);
    const char *written = buf_finish(&out, arena);
    return written ? written : "?";
}

const char *name_leaf(const char *name)
{
    const char *separator = strrchr(name, *NAME_SEPARATOR);

    return separator ? separator + 1 : name;
}

const char *name_parent(struct arena *arena, const char *name)
{
    const char *leaf = name_leaf(name);

    return leaf == name ? "" : arena_copy(arena, name, (size_t)(leaf - name) - 1);
}
