/* Finding and comparing the fields of parsed schemas. */
#include "storage/iceberg/schema.h"

#include "base/text.h"

#include <strings.h>

bool type_is_nested(const struct type *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_LIST || type->kind == TYPE_MAP;
}

static const struct field *find_id(const struct field *fields, size_t count, int32_t id)
{
    for (const struct field *field = fields; field < fields + count; field++) {
        if (field->id == id)
            return field;
        const struct type *type = &field->type;
        const struct field *found =
            type->fields ? find_id(type->fields, type->field_count, id) : NULL;
        if (found)
            return found;
    }
    return NULL;
}

const struct field *schema_field(const struct schema *schema, int32_t id)
{
    return find_id(schema->fields, schema->field_count, id);
}

const struct field *field_named(const struct field *fields, size_t count, const char *name)
{
    const struct field *folded = NULL;
    size_t folded_count = 0;

    for (size_t i = 0; i < count; i++) {
        if (strcmp(fields[i].name, name) == 0)
            return &fields[i];
        if (strcasecmp(fields[i].name, name) == 0) {
            folded = &fields[i];
            folded_count++;
        }
    }
    return folded_count == 1 ? folded : NULL;
}

void field_add_path(struct buf *out, const struct field *field)
{
    if (field->parent) {
        field_add_path(out, field->parent);
        buf_add_char(out, '.');
    }
    buf_add_text(out, field->name);
}

static bool same_default(const json_t *a, const json_t *b)
{
    return a == b || json_equal(a, b);
}

static bool same_fields(const struct field *a, const struct field *b, size_t count);

static bool same_type(const struct type *a, const struct type *b)
{
    bool spatial = a->kind == TYPE_GEOMETRY || a->kind == TYPE_GEOGRAPHY;

    return a->kind == b->kind && a->precision == b->precision && a->scale == b->scale &&
           a->length == b->length && (!spatial || strcasecmp(a->name, b->name) == 0) &&
           a->field_count == b->field_count && same_fields(a->fields, b->fields, a->field_count);
}

static bool same_fields(const struct field *a, const struct field *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i].id != b[i].id || a[i].required != b[i].required ||
            !text_equal(a[i].name, b[i].name) || !text_equal(a[i].doc, b[i].doc) ||
            !same_default(a[i].initial_default, b[i].initial_default) ||
            !same_default(a[i].write_default, b[i].write_default) ||
            !same_type(&a[i].type, &b[i].type))
            return false;
    return true;
}

static bool has_identifiers_of(const struct schema *schema, const struct schema *other)
{
    const json_t *ids = json_object_get(schema->json, "identifier-field-ids");
    const json_t *wanted = json_object_get(other->json, "identifier-field-ids");

    for (size_t i = 0; i < json_array_size(wanted); i++) {
        size_t at = 0;
        while (at < json_array_size(ids) &&
               !json_equal(json_array_get(ids, at), json_array_get(wanted, i)))
            at++;
        if (at == json_array_size(ids))
            return false;
    }
    return true;
}

bool schema_same(const struct schema *a, const struct schema *b)
{
    return a->field_count == b->field_count && same_fields(a->fields, b->fields, a->field_count) &&
           has_identifiers_of(a, b) && has_identifiers_of(b, a);
}
