#include "coordinator/api/weir/output.h"

#include "base/name.h"

json_t *output_commit(const struct verdict *verdict)
{
    return json_pack("{ss sb}", "commit", oid_hex(&verdict->commit.link.id).text, "committed",
                     verdict->committed);
}

json_t *output_tables(struct arena *arena, const text_list *names)
{
    json_t *list = json_array();

    VEC_EACH(name, names)
        json_array_append_new(list, json_text(name_written(arena, *name)));
    return list;
}
