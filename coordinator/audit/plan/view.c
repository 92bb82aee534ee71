#include "coordinator/audit/plan/view.h"

#include "base/name.h"
#include "base/text.h"
#include "coordinator/catalog/state.h"
#include "storage/iceberg/manifest/deletes.h"

#include <stdlib.h>
#include <strings.h>

static enum err list_files(struct view *view, struct error *err)
{
    struct arena *arena = view->survey->arena;
    struct catalog *catalog = view->survey->audit->auditor->catalog;
    const struct delete_index *index;
    struct snapshot_files snapshot;

    TRY(state_snapshot(&snapshot, arena, catalog, &view->subject->contents[view->side], err));
    TRY(live_files_read(&view->live, arena, catalog_manifests(catalog), snapshot, err));
    TRY(delete_index_build(&index, arena, &view->live.deletes, err));
    view->file_count = view->live.data.count;
    TRY_ALLOC(view->files = arena_array(arena, view->file_count + 1, sizeof *view->files));
    for (size_t i = 0; i < view->file_count; i++) {
        view->files[i] =
            (struct view_file){.file = view->live.data.items[i], .change = CHANGE_ONLY_HERE};
        TRY(delete_index_find(&view->files[i].deletes, arena, index, view->files[i].file, err));
    }
    return OK;
}

static enum err read_view(struct view **view, struct survey *survey, const struct subject *subject,
                          enum side side, struct error *err)
{
    struct view *read = arena_new(survey->arena, struct view);

    TRY_ALLOC(read);
    *read = (struct view){.survey = survey, .subject = subject, .side = side};
    *view = read;
    TRY(catalog_read_table(&read->metadata, survey->arena, survey->audit->auditor->catalog,
                           &subject->contents[side], err));
    if (!survey->audit->without_files)
        TRY(list_files(read, err));
    return engine_declare(&read->table, survey->session, subject->name, read->metadata, &read->live,
                          err);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp((*(struct view_file *const *)a)->file->path,
                  (*(struct view_file *const *)b)->file->path);
}

static struct view_file **sorted_files(const struct view *view)
{
    struct view_file **sorted =
        (struct view_file **)arena_array(view->survey->arena, view->file_count + 1, sizeof *sorted);

    for (size_t i = 0; sorted && i < view->file_count; i++)
        sorted[i] = &view->files[i];
    if (sorted)
        qsort((void *)sorted, view->file_count, sizeof *sorted, compare_paths);
    return sorted;
}

static enum file_change compare_deletes(const file_list *before, const file_list *after)
{
    VEC_EACH(deletes, before)
        if (!file_list_find(after, *deletes))
            return CHANGE_REVIVED;
    VEC_EACH(deletes, after)
        if (!file_list_find(before, *deletes))
            return CHANGE_THINNED;
    return CHANGE_NONE;
}

/* The same path with another partition can read differently, where the file lacks that column. */
static void pair_files(struct view_file *before, struct view_file *after)
{
    if (!oid_equal(&before->file->digest, &after->file->digest))
        return;
    before->twin = after;
    after->twin = before;
    before->change = after->change = compare_deletes(&before->deletes, &after->deletes);
}

static enum err pair_views(struct view *before, struct view *after, struct error *err)
{
    struct view_file **old = sorted_files(before);
    struct view_file **now = sorted_files(after);
    const char *mapping = metadata_property(before->metadata, NAME_MAPPING_PROPERTY);

    TRY_ALLOC(old && now);
    while (*old && *now) {
        int order = compare_paths((void *)old, (void *)now);

        if (order == 0)
            pair_files(*old, *now);
        old += order <= 0;
        now += order >= 0;
    }
    before->other = after;
    after->other = before;
    after->remapped =
        mapping && !text_equal(mapping, metadata_property(after->metadata, NAME_MAPPING_PROPERTY));
    return OK;
}

static enum err read_views(struct view **view, struct survey *survey, const struct subject *subject,
                           struct error *err)
{
    struct view *published;

    TRY(read_view(view, survey, subject, SIDE_CANDIDATE, err));
    if (!subject->changed) {
        (*view)->other = *view;
        for (size_t i = 0; i < (*view)->file_count; i++)
            (*view)->files[i].change = CHANGE_NONE;
    } else if (subject->contents[SIDE_PUBLISHED].type == CONTENT_TABLE) {
        TRY(read_view(&published, survey, subject, SIDE_PUBLISHED, err));
        TRY(pair_views(published, *view, err));
        TRY_ALLOC(VEC_PUSH(survey->arena, &survey->views, published));
    }
    TRY(view_verify(*view, err));
    TRY_ALLOC(VEC_PUSH(survey->arena, &survey->views, *view));
    return OK;
}

enum err view_open(struct view **view, struct survey *survey, const char *name, enum side side,
                   struct error *err)
{
    const struct subject *subject;
    struct view *candidate = NULL;

    TRY(audit_subject(&subject, survey->audit, name, err));
    VEC_EACH(known, &survey->views)
        if ((*known)->subject == subject && (*known)->side == SIDE_CANDIDATE)
            candidate = *known;
    if (!candidate && subject->contents[SIDE_CANDIDATE].type == CONTENT_TABLE)
        TRY(read_views(&candidate, survey, subject, err));
    *view = candidate && side == SIDE_PUBLISHED ? candidate->other : candidate;
    if (!*view)
        return error_set(err, ERR_NO_TABLE,
                         "table '%s' does not exist: bring it back, or take it out of the contract",
                         name_written(survey->arena, name));
    return OK;
}

bool view_lost_rows(const struct view *view)
{
    for (size_t i = 0; view->other && i < view->other->file_count; i++)
        if (view->other->files[i].change != CHANGE_NONE)
            return true;
    return false;
}

bool view_file_is_new(const struct view_file *file)
{
    return file->change == CHANGE_ONLY_HERE || file->change == CHANGE_REVIVED;
}

bool columns_include(const text_list *columns, const char *name)
{
    if (!columns)
        return true;
    VEC_EACH(column, columns)
        if (strcasecmp(*column, name) == 0)
            return true;
    return false;
}

static void add_field_signature(struct buf *out, const struct field *field)
{
    ERROR(unwritten);

    buf_printf(out, "(%d %s ", field->id, field->type.name);
    json_add_quoted(out, field->name);
    if (field->initial_default && json_write(out, field->initial_default, &unwritten) != OK)
        out->failed = true;
    for (size_t i = 0; i < field->type.field_count; i++)
        add_field_signature(out, &field->type.fields[i]);
    buf_add_char(out, ')');
}

static void add_mapping_signature(struct buf *out, const struct name_mapping *mapping,
                                  const struct mapped_field *only)
{
    for (size_t i = 0; i < mapping->field_count; i++) {
        if (only && only != &mapping->fields[i])
            continue;
        buf_printf(out, "[%d", mapping->fields[i].id);
        VEC_EACH(name, &mapping->fields[i].names)
            json_add_quoted(out, *name);
        add_mapping_signature(out, &mapping->fields[i].nested, NULL);
        buf_add_char(out, ']');
    }
}

void view_add_signature(struct buf *out, const struct view *view, const text_list *columns)
{
    const struct schema *schema = view->metadata->schema;
    const char *text = metadata_property(view->metadata, NAME_MAPPING_PROPERTY);
    struct name_mapping mapping;
    ERROR(malformed);
    ARENA(scratch);

    if (name_mapping_parse(&mapping, &scratch, text, &malformed) != OK) {
        mapping = (struct name_mapping){0};
        buf_printf(out, "%s", text ? text : "");
    }
    for (size_t i = 0; i < schema->field_count; i++) {
        if (!columns_include(columns, schema->fields[i].name))
            continue;

        const struct mapped_field *mapped = name_mapping_field(&mapping, schema->fields[i].id);
        add_field_signature(out, &schema->fields[i]);
        if (mapped)
            add_mapping_signature(out, &mapping, mapped);
    }
}

/* FILE_UNKNOWN if the manifest has no size for some part of it. */
static int64_t field_bytes(const struct field *field, const struct table_file *file)
{
    const struct column_stats *stats = file_column(file, field->id);
    int64_t total = 0;

    if (field->type.field_count == 0)
        return stats && stats->size >= 0 && stats->size <= file->size ? stats->size : FILE_UNKNOWN;
    for (size_t i = 0; i < field->type.field_count; i++) {
        int64_t bytes = field_bytes(&field->type.fields[i], file);

        if (bytes == FILE_UNKNOWN || __builtin_add_overflow(total, bytes, &total))
            return FILE_UNKNOWN;
    }
    return total;
}

int64_t view_file_bytes(const struct view *view, const struct view_file *file,
                        const text_list *columns)
{
    const struct schema *schema = view->metadata->schema;
    int64_t total = 0;

    for (size_t i = 0; i < schema->field_count; i++) {
        int64_t bytes = columns_include(columns, schema->fields[i].name)
                            ? field_bytes(&schema->fields[i], file->file)
                            : 0;

        if (bytes == FILE_UNKNOWN || __builtin_add_overflow(total, bytes, &total))
            return file->file->size;
    }
    return total;
}

enum err view_relation(const char **relation, struct view *view, const index_list *files,
                       const text_list *columns, bool with_file, struct error *err)
{
    struct relation_spec spec = {
        .some_files = files != NULL, .columns = columns, .with_file = with_file};

    if (files) {
        spec.files = files->items;
        spec.file_count = files->count;
    }
    return engine_relation(relation, view->survey->session, view->table, &spec, err);
}
