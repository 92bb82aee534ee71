#include "storage/blob/s3/xml.h"

/* Where `<name>` or `</name>` begins, or NULL. */
static const uint8_t *find_tag(const uint8_t *at, const uint8_t *end, const char *opening,
                               const char *name)
{
    size_t before = strlen(opening), size = strlen(name);

    for (; at && (at = memmem(at, (size_t)(end - at), opening, before)); at++) {
        if ((size_t)(end - at) > before + size && memcmp(at + before, name, size) == 0 &&
            at[before + size] == '>')
            return at;
    }
    return NULL;
}

struct slice xml_next(struct slice *rest, const char *name)
{
    const uint8_t *end = rest->data + rest->size;
    const uint8_t *opening = find_tag(rest->data, end, "<", name);
    const uint8_t *closing = opening ? find_tag(opening, end, "</", name) : NULL;

    if (!closing)
        return (struct slice){0};

    const uint8_t *inside = opening + strlen(name) + strlen("<>");
    *rest = slice_of(closing, (size_t)(end - closing));
    return slice_of(inside, (size_t)(closing - inside));
}

/* Returns how many bytes it took. */
static size_t add_character(struct buf *out, struct slice text)
{
    static const struct {
        const char *entity;
        char character;
    } entities[] = {{"&amp;", '&'},   {"&lt;", '<'},  {"&gt;", '>'},  {"&quot;", '"'},
                    {"&apos;", '\''}, {"&#34;", '"'}, {"&#39;", '\''}};

    for (size_t i = 0; *text.data == '&' && i < COUNT_OF(entities); i++) {
        if (slice_starts_with(text, slice_text(entities[i].entity))) {
            buf_add_char(out, entities[i].character);
            return strlen(entities[i].entity);
        }
    }
    buf_add(out, text.data, 1);
    return 1;
}

enum err xml_text(const char **text, struct arena *arena, struct slice xml, const char *name,
                  struct error *err)
{
    struct slice inside = xml_next(&xml, name);
    BUF(out);

    for (size_t at = 0; at < inside.size;)
        at += add_character(&out, slice_of(inside.data + at, inside.size - at));
    *text = buf_finish(&out, arena);
    TRY_ALLOC(*text);
    return OK;
}
