/* Listing and showing branches and tags. */
#include "base/text.h"
#include "coordinator/api/nessie/handlers.h"
#include "coordinator/api/nessie/lineage.h"
#include "coordinator/api/nessie/page.h"
#include "coordinator/api/nessie/reference.h"
#include "coordinator/api/nessie/wire.h"

enum { BATCH = 500 };

/* The last five need `fetch=ALL`. */
static const char *const fields[] = {
    "ref.name",
    "ref.hash",
    "ref.type",
    "refType",
    "refMeta.numCommitsAhead",
    "refMeta.numCommitsBehind",
    "refMeta.numTotalCommits",
    "refMeta.commonAncestorHash",
    "refMeta.commitMetaOfHEAD",
    NULL,
};

/* Empty unless the request wants each ref compared with the default branch. */
static enum err read_trunk(lineage *trunk, struct request *request, struct error *err)
{
    struct resolved head;
    bool all;

    *trunk = (lineage){0};
    TRY(nessie_fetches_all(&all, request, err));
    if (!all)
        return OK;
    TRY(nessie_resolve_head(&head, request, REF_DEFAULT, err));
    return lineage_read(trunk, request, &head.commit.link, err);
}

static enum err add_metadata(json_t *shown, struct request *request, const struct ref *ref,
                             const lineage *trunk, struct error *err)
{
    ARENA(scratch);
    struct divergence divergence;
    struct commit head;

    if (trunk->count == 0)
        return OK;
    TRY(lineage_compare(&divergence, request, trunk, &ref->head, err));
    TRY(commit_read(&head, &scratch, request->services->repo, &ref->head, err));

    json_t *meta = lineage_is_root(&ref->head)
                       ? NULL
                       : nessie_meta_json(&head, access_sees_staged(&request->caller));
    json_t *metadata = json_pack("{s:I, s:o?}", "numTotalCommits", (json_int_t)divergence.total,
                                 "commitMetaOfHEAD", meta);
    if (ref->type == REF_BRANCH && !text_equal(ref->name, REF_DEFAULT))
        json_object_update_new(
            metadata, json_pack("{s:I, s:I, s:s}", "numCommitsAhead", (json_int_t)divergence.ahead,
                                "numCommitsBehind", (json_int_t)divergence.behind,
                                "commonAncestorHash", oid_hex(&divergence.ancestor).text));
    json_object_set_new(shown, "metadata", metadata);
    return OK;
}

static enum err offer(struct page *page, const struct ref *ref, const lineage *trunk,
                      struct error *err)
{
    json_auto_t *shown = nessie_ref_json(ref, &ref->head.id);
    bool passes = true;

    TRY(add_metadata(shown, page->request, ref, trunk, err));
    if (page->filter)
        TRY(page_test(&passes, page,
                      json_pack("{s:O, s:s, s:O?}", "ref", shown, "refType",
                                nessie_ref_type(ref->type), "refMeta",
                                json_object_get(shown, "metadata")),
                      err));
    if (!passes)
        return OK;
    if (!page_has_room(page))
        return page_close(page, json_text_at(json_array_get(page->items, page->most - 1), "name"),
                          err);
    TRY_ALLOC(json_array_append(page->items, shown) == 0);
    return OK;
}

enum err nessie_list_refs(struct request *request, struct error *err)
{
    struct page page;
    lineage trunk;
    ref_list refs;

    TRY(page_open(&page, request, fields, 0, err));
    TRY(read_trunk(&trunk, request, err));
    do {
        refs = (ref_list){0};
        TRY(access_refs(&refs, request->arena, request->services->gate, &request->caller,
                        page.resume, BATCH, err));
        for (size_t i = 0; i < refs.count && !page.token; i++) {
            TRY(offer(&page, &refs.items[i], &trunk, err));
            page.resume = refs.items[i].name;
        }
    } while (refs.count == BATCH && !page.token);
    return page_reply(&page, "references", json_object(), err);
}

enum err nessie_get_ref(struct request *request, struct error *err)
{
    struct nessie_ref named;
    struct resolved head;
    lineage trunk;

    TRY(nessie_ref_from_path(&named, request, "ref", err));
    if (!named.name || *named.hash || *named.steps)
        return error_set(err, ERR_INVALID,
                         "Hashes are not allowed when fetching a reference by name");
    TRY(nessie_resolve_head(&head, request, named.name, err));
    TRY(read_trunk(&trunk, request, err));

    json_auto_t *shown = nessie_resolved_json(&head);
    TRY(add_metadata(shown, request, &head.ref, &trunk, err));
    return reply_json(request, 200, json_pack("{s:O}", "reference", shown), err);
}
