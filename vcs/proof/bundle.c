#include "vcs/proof/bundle.h"

#include "base/clock.h"
#include "base/text.h"
#include "vcs/keyring.h"
#include "vcs/move.h"
#include "vcs/proof/history.h"
#include "vcs/proof/manifest.h"
#include "vcs/repo_private.h"

struct exporter {
    const struct bundle_request *request;
    struct buf *out;
    struct history history;
    struct manifest manifest;
    struct oid manifest_id;
    kv_entry_list rotations, moves;
    struct map subject_files, written_files;
};

static enum err add_part(struct exporter *exporter, enum bundle_part part, struct slice bytes,
                         struct error *err)
{
    if (exporter->history.object_count > BUNDLE_MAX_PARTS)
        return error_set(err, ERR_LIMIT, "the bundle would be past the limit of %d objects",
                         BUNDLE_MAX_PARTS);
    if (exporter->out->size + bytes.size > BUNDLE_MAX_BYTES) {
        error_format(err, ERR_LIMIT, "the bundle would be past the limit of %zu bytes",
                     BUNDLE_MAX_BYTES);
        return error_set_hint(
            err, "leave out the metadata files of earlier commits, with --no-old-files");
    }
    record_add(exporter->out, part, bytes);
    TRY(buf_check(exporter->out, err));
    return cancel_check(exporter->request->cancel, err);
}

static enum err add_commit(struct exporter *exporter, const struct oid *id, bool published,
                           struct error *err)
{
    struct link link;

    if (oid_is_zero(id))
        return OK;
    enum err code = commit_find(&link, exporter->history.repo, oid_hex(id).text, err);
    if (code == ERR_NO_REF)
        return error_set(err, ERR_CORRUPT,
                         "commit %s, which a signed move names, is missing from the store",
                         oid_short(id).text);
    TRY(code);
    return history_add(&exporter->history, &link, published, err);
}

static enum err add_move(struct exporter *exporter, struct slice bytes, struct error *err)
{
    struct arena *arena = exporter->history.arena;
    struct manifest *manifest = &exporter->manifest;
    struct move move;

    TRY(move_decode(&move, arena, bytes, err));
    if (manifest->tips.count > 0 &&
        text_equal(manifest->tips.items[manifest->tips.count - 1].ref, move.ref))
        manifest->tips.count--;
    TRY_ALLOC(VEC_PUSH(arena, &manifest->tips,
                       (struct tip){move.ref, move.counter, *move_commit(&move)}));
    TRY(add_commit(exporter, &move.to, true, err));
    return add_commit(exporter, &move.rules, false, err);
}

static enum err gather(struct exporter *exporter, struct error *err)
{
    struct history *history = &exporter->history;
    BUF(rotations);

    TRY(keyring_list(&exporter->rotations, history->arena, history->repo, err));
    VEC_EACH(rotation, &exporter->rotations)
        buf_add(&rotations, rotation->value.data, rotation->value.size);
    TRY(buf_check(&rotations, err));
    exporter->manifest.rotations = oid_of(buf_slice(&rotations));
    TRY(move_list(&exporter->moves, history->arena, history->repo, err));
    VEC_EACH(move, &exporter->moves)
        TRY(add_move(exporter, move->value, err));
    return history_add(history, &exporter->request->subject->commit.link, false, err);
}

static enum err write_signed_parts(struct exporter *exporter, struct error *err)
{
    BUF(manifest);

    manifest_encode(&manifest, &exporter->manifest, repo_signer(exporter->history.repo));
    TRY(buf_check(&manifest, err));
    exporter->manifest_id = oid_of(buf_slice(&manifest));
    buf_add_text(exporter->out, BUNDLE_MAGIC);
    TRY(add_part(exporter, PART_MANIFEST, buf_slice(&manifest), err));
    VEC_EACH(rotation, &exporter->rotations)
        TRY(add_part(exporter, PART_ROTATION, rotation->value, err));
    VEC_EACH(move, &exporter->moves)
        TRY(add_part(exporter, PART_MOVE, move->value, err));
    return OK;
}

static enum err on_object(struct slice bytes, void *context, struct error *err)
{
    return add_part(context, PART_OBJECT, bytes, err);
}

static enum err write_file(struct exporter *exporter, struct history_file *file, struct error *err)
{
    ARENA(scratch);
    const struct bundle_request *request = exporter->request;
    struct slice hash = slice_of(&file->hash, OID_SIZE);
    bool needed = map_get(&exporter->subject_files, hash) != NULL;
    struct slice bytes = {0};

    if (needed || !request->omit_old_files)
        TRY(history_read_file(&bytes, &scratch, file, needed, request->read_file, request->context,
                              err));
    if (!bytes.data || map_get(&exporter->written_files, hash))
        return OK;
    TRY_ALLOC(map_put(&exporter->written_files, exporter->history.arena, hash, file));
    return add_part(exporter, PART_FILE, bytes, err);
}

static enum err write_omissions(struct exporter *exporter, struct error *err)
{
    struct repo *repo = exporter->history.repo;
    BUF(omissions);

    record_add_oid(&omissions, OMISSIONS_MANIFEST, &exporter->manifest_id);
    VEC_EACH(file, &exporter->history.files)
        if (!map_get(&exporter->written_files, slice_of(&file->hash, OID_SIZE)))
            record_add_oid(&omissions, OMISSIONS_FILE, &file->hash);
    seal_add(&omissions, repo_signer(repo), SIGN_BUNDLE, repo_catalog_id(repo));
    TRY(buf_check(&omissions, err));
    return add_part(exporter, PART_OMISSIONS, buf_slice(&omissions), err);
}

static enum err write_all(struct exporter *exporter, struct error *err)
{
    struct history *history = &exporter->history;

    TRY(gather(exporter, err));
    TRY(write_signed_parts(exporter, err));
    TRY(history_visit(history, err));
    TRY(history_files_of(&exporter->subject_files, history->arena, history->repo,
                         &exporter->request->subject->commit.tree, err));
    VEC_EACH(file, &history->files)
        TRY(write_file(exporter, file, err));
    return write_omissions(exporter, err);
}

enum err bundle_write(struct buf *out, struct repo *repo, const struct bundle_request *request,
                      struct error *err)
{
    ARENA(arena);
    struct repo afresh = *repo;
    struct exporter exporter = {
        .request = request,
        .out = out,
        .history = {.arena = &arena,
                    .repo = &afresh,
                    .staged = request->staged,
                    .context = &exporter,
                    .on_object = on_object},
        .manifest = {.catalog_id = *repo_catalog_id(repo),
                     .ref = request->subject->ref.name,
                     .commit = request->subject->commit.link.id,
                     .time_us = clock_now(),
                     .staged = request->staged},
    };

    afresh.recheck = true;
    return history_verdict(write_all(&exporter, err), err);
}
