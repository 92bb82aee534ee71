#include "coordinator/audit/contract.h"

#include "base/name.h"
#include "base/text.h"
#include "coordinator/audit/contract/read.h"
#include "vcs/key.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

/* Whether YAML reads the text back as it is without quotes. Within brackets, less may stand bare.
 */
static bool is_plain(const char *text, bool in_brackets)
{
    size_t size = strlen(text);

    if (size == 0 || !isalnum((unsigned char)text[0]) || text[size - 1] == ' ' ||
        strcasecmp(text, "null") == 0)
        return false;
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr(in_brackets ? "_./-" : "_./- ()*<>=!+%',", *c))
            return false;
    return true;
}

/* The size of a character that JSON leaves as it is and YAML wants escaped, or 0: DEL, the C1
 * controls, the line and paragraph separators, and the end of the basic plane. */
static size_t unprintable_size(const unsigned char *c)
{
    if (*c == 0x7f)
        return 1;
    if (*c == 0xc2 && c[1] < 0xa0)
        return 2;
    return (*c == 0xe2 && c[1] == 0x80 && (c[2] & 0xfe) == 0xa8) || (*c == 0xef && c[1] >= 0xbb)
               ? 3
               : 0;
}

static void add_quoted(struct buf *out, const char *text)
{
    BUF(quoted);

    json_add_quoted(&quoted, text);
    out->failed |= quoted.failed;
    for (const unsigned char *c = (const unsigned char *)buf_text(&quoted); *c;) {
        size_t size = unprintable_size(c);

        if (size == 0)
            buf_add_char(out, (char)*c++);
        else if (size < 3)
            buf_printf(out, "\\x%02x", c[size - 1]);
        else
            buf_printf(out, "\\u%04x",
                       (unsigned)((c[0] & 0x0f) << 12 | (c[1] & 0x3f) << 6 | (c[2] & 0x3f)));
        c += size;
    }
}

static void add_text(struct buf *out, const char *text, bool in_brackets)
{
    if (is_plain(text, in_brackets))
        buf_add_text(out, text);
    else
        add_quoted(out, text);
}

static void add_value(struct buf *out, json_t *value)
{
    const char *separator = "";
    const char *key;
    json_t *member;

    if (json_is_string(value)) {
        add_text(out, json_string_value(value), true);
    } else if (json_is_integer(value)) {
        buf_printf(out, "%" PRId64, (int64_t)json_integer_value(value));
    } else if (json_is_array(value) || json_is_object(value)) {
        buf_add_char(out, json_is_array(value) ? '[' : '{');
        for (size_t i = 0; i < json_array_size(value); i++) {
            buf_add_text(out, i ? ", " : "");
            add_value(out, json_array_get(value, i));
        }
        json_object_foreach(value, key, member) {
            buf_add_text(out, separator);
            add_text(out, key, true);
            buf_add_text(out, ": ");
            add_value(out, member);
            separator = ", ";
        }
        buf_add_char(out, json_is_array(value) ? ']' : '}');
    } else if (json_is_boolean(value)) {
        buf_add_text(out, json_is_true(value) ? "true" : "false");
    } else {
        buf_add_text(out, "null");
    }
}

/* What the check must say, given what it would inherit. */
static json_t *own_options(struct arena *arena, const json_t *stored, const struct check_kind *kind,
                           const json_t *settings)
{
    json_t *resolved = json_object_get(stored, "options");
    json_t *options = json_copy(resolved);
    bool by_period = json_object_get(settings, "batch") || json_object_get(resolved, "batch");

    by_period =
        by_period && (json_object_get(resolved, "history") || kind->traits & KIND_BY_PERIOD);
    if (text_equal(json_text_at(options, "scope"), by_period ? "batch" : "table"))
        json_object_del(options, "scope");
    if (text_equal(json_text_at(settings, "scan"), "always") && !json_object_get(options, "scan"))
        json_object_set_new(options, "scan", json_string("auto"));
    for (const struct option *setting = setting_options; setting->keys[0]; setting++)
        if (json_equal(json_object_get(options, setting->keys[0]),
                       json_object_get(settings, setting->keys[0])))
            json_object_del(options, setting->keys[0]);
    if (!text_equal(json_text_at(stored, "name"), check_default_name(arena, kind, resolved)))
        json_object_set(options, "name", json_object_get(stored, "name"));
    json_object_set(options, "description", json_object_get(stored, "description"));
    return options;
}

static enum err add_check(struct buf *out, struct arena *arena, const json_t *stored,
                          const json_t *settings, struct error *err)
{
    /* YAML allows a key only so many characters. */
    enum { LONGEST_KEY = 200 };
    const struct check_kind *kind = check_kind_named(json_text_at(stored, "kind"));
    json_auto_t *options = own_options(arena, stored, kind, settings);
    const char *formula = kind == &metric_kind ? json_text_at(options, "expression") : NULL;

    TRY_ALLOC(options);
    buf_add_text(out, "      - ");
    if (formula && strlen(formula) < LONGEST_KEY) {
        add_text(out, formula, false);
        json_object_del(options, "expression");
    } else {
        buf_add_text(out, kind->names[0]);
    }
    if (json_object_size(options) > 0) {
        buf_add_text(out, ": ");
        add_value(out, options);
    }
    buf_add_char(out, '\n');
    return OK;
}

static enum err add_contract(struct buf *out, struct arena *arena, const struct tree_entry *entry,
                             struct error *err)
{
    json_auto_t *defaults = settings_default();
    check_list known = {0};
    json_t *contract, *value;
    const char *key;
    size_t index;

    TRY(checks_decode(&known, arena, key_name(entry->key), entry->value, err));
    TRY(json_read(&contract, arena, entry->value, err));
    buf_add_text(out, "  ");
    add_text(out, name_written(arena, key_name(entry->key)), true);
    buf_add_text(out, ":\n");
    json_object_foreach(json_object_get(contract, "settings"), key, value) {
        if (json_equal(value, json_object_get(defaults, key)))
            continue;
        buf_printf(out, "    %s: ", key);
        add_value(out, value);
        buf_add_char(out, '\n');
    }
    buf_add_text(out, "    checks:\n");
    json_array_foreach(json_object_get(contract, "checks"), index, value)
        TRY(add_check(out, arena, value, json_object_get(contract, "settings"), err));
    return OK;
}

enum err contract_show(struct buf *yaml, struct draft *draft, const char *table, struct error *err)
{
    struct arena *arena = draft_arena(draft);
    struct tree_entry one = {.key = key_make(arena, KEY_CONTRACT, table ? table : "")};
    tree_entry_list entries = {&one, 1, 1};

    TRY_ALLOC(one.key);
    if (table) {
        TRY(draft_get(&one.value, draft, one.key, err));
        if (!one.value.data)
            return error_set(err, ERR_NOT_FOUND, "table '%s' has no contract",
                             name_written(arena, table));
    } else {
        entries = (tree_entry_list){0};
        TRY(draft_list(&entries, draft, &(struct tree_range){.prefix = one.key}, err));
    }
    buf_printf(yaml, "version: 1\ntables:%s\n", entries.count ? "" : " {}");
    VEC_EACH(entry, &entries)
        TRY(add_contract(yaml, arena, entry, err));
    return phrase_verdict(buf_check(yaml, err), err);
}

void contract_add_value(struct buf *yaml, json_t *value)
{
    add_value(yaml, value);
}
