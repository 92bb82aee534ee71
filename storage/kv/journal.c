#include "storage/kv/journal.h"

#include "base/fault.h"
#include "base/file.h"
#include "base/oid.h"
#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

/* Overwriting is twice as fast as growing, so a file keeps its size, up to this. */
enum { MOST_KEPT_BYTES = 16 << 20 };

const char *const journal_names[JOURNAL_FILES] = {"journal.0", "journal.1"};

struct header {
    struct oid checksum; /* of the rest of the header, which covers the batch by its hash */
    struct journal_mark mark;
    struct kv_number size;
    struct oid hash;
};

static uint64_t number_of(const struct kv_number *number)
{
    return kv_number_at_end(slice_of(number, sizeof *number));
}

static struct header header_for(struct journal_mark mark, struct slice batch)
{
    struct header header = {.mark = mark, .size = kv_number(batch.size), .hash = oid_of(batch)};

    header.checksum = oid_of(slice_of(&header.mark, sizeof header - sizeof header.checksum));
    return header;
}

static struct slice salt_of(const struct journal_mark *mark)
{
    return slice_of(mark->salt, sizeof mark->salt);
}

static size_t stored_size(struct slice batch)
{
    return (sizeof(struct header) + batch.size + JOURNAL_BLOCK - 1) / JOURNAL_BLOCK * JOURNAL_BLOCK;
}

/* How many batches after `mark` the one at `offset` comes; 0 unless it is whole and later. */
static uint64_t find_batch(struct slice *batch, struct slice file, size_t offset,
                           const struct journal_mark *mark)
{
    struct header found;

    if (offset + sizeof found > file.size)
        return 0;
    memcpy(&found, file.data + offset, sizeof found);
    *batch = slice_of(file.data + offset + sizeof found, number_of(&found.size));
    if (memcmp(found.mark.salt, mark->salt, sizeof mark->salt) != 0 ||
        number_of(&found.mark.number) <= number_of(&mark->number) ||
        batch->size > file.size - offset - sizeof found)
        return 0;
    struct header wanted = header_for(found.mark, *batch);
    if (memcmp(&found, &wanted, sizeof found) != 0)
        return 0;
    return number_of(&found.mark.number) - number_of(&mark->number);
}

static struct journal_mark next_mark(struct journal_mark mark)
{
    mark.number = kv_number(number_of(&mark.number) + 1);
    return mark;
}

/* Adds the batches that follow `run->last`. */
static enum err read_run(struct journal_run *run, struct arena *arena, const struct slice *files,
                         struct error *err)
{
    struct slice batch;

    run->end = JOURNAL_BLOCK;
    while (find_batch(&batch, files[run->file], (size_t)run->end, &run->last) == 1) {
        TRY_ALLOC(VEC_PUSH(arena, &run->batches, batch));
        run->end += (off_t)stored_size(batch);
        run->last = next_mark(run->last);
    }
    return OK;
}

static enum err refuse_damage(const char *folder, const char *name, const char *what,
                              struct error *err)
{
    error_format(err, ERR_CORRUPT, "the store in %s is damaged: %s %s", folder, name, what);
    return error_set_hint(err, "commits would be lost: put the file back, or restore a backup");
}

static enum err read_file(struct slice *bytes, struct arena *arena, const char *folder,
                          const char *name, struct error *err)
{
    const char *path = arena_printf(arena, "%s/%s", folder, name);

    TRY_ALLOC(path);
    enum err code = file_read(bytes, arena, path, PTRDIFF_MAX, err);
    return code == ERR_NO_FILE ? refuse_damage(folder, name, "is missing", err) : code;
}

enum err journal_read(struct journal_contents *contents, struct arena *arena, const char *folder,
                      const struct journal_mark *mark, struct error *err)
{
    struct slice *files = contents->files;
    struct slice batch;

    for (size_t file = 0; file < JOURNAL_FILES; file++) {
        TRY(read_file(&files[file], arena, folder, journal_names[file], err));
        if (!slice_starts_with(files[file], salt_of(mark)))
            return refuse_damage(folder, journal_names[file],
                                 "is not the one that data.mdb goes with", err);
    }

    struct journal_run first = {.file = find_batch(&batch, files[1], JOURNAL_BLOCK, mark) == 1,
                                .last = *mark};
    TRY(read_run(&first, arena, files, err));
    struct journal_run second = {.file = !first.file, .last = first.last};
    TRY(read_run(&second, arena, files, err));
    contents->older = second.batches.count > 0 ? first : (struct journal_run){0};
    contents->newer = second.batches.count > 0 ? second : first;

    for (size_t file = 0; file < JOURNAL_FILES; file++)
        for (size_t offset = 0; offset < files[file].size; offset += JOURNAL_BLOCK)
            if (find_batch(&batch, files[file], offset, &second.last) > 0)
                return refuse_damage(folder, journal_names[file], "goes on after a lost part", err);
    return OK;
}

enum err journal_save(const char *folder, const struct journal_contents *contents,
                      const struct journal_mark *mark, struct error *err)
{
    ARENA(arena);

    for (size_t file = 0; file < JOURNAL_FILES; file++) {
        const char *path = arena_printf(&arena, "%s/%s", folder, journal_names[file]);
        struct slice bytes = contents->files[file];

        TRY_ALLOC(path);
        TRY(file_replace(path, slice_starts_with(bytes, salt_of(mark)) ? bytes : salt_of(mark),
                         0600, err));
    }
    return OK;
}

static int write_exactly(int file, const struct iovec *parts, int count, size_t size, off_t offset)
{
    ssize_t written = pwritev(file, parts, count, offset);

    if (written < 0)
        return errno;
    return (size_t)written == size ? 0 : ENOSPC;
}

/* What a killed process wrote may be in the kernel's cache alone, hence the flush. */
static int open_files(struct journal *journal, int flags)
{
    struct iovec salt = {journal->last.salt, sizeof journal->last.salt};

    journal->files[0] = journal->files[1] = -1;
    for (size_t at = 0; at < JOURNAL_FILES; at++) {
        int file = openat(journal->folder, journal_names[at], O_WRONLY | O_CLOEXEC | flags, 0600);

        journal->files[at] = file;
        if (file < 0)
            return errno;
        int code = flags & O_CREAT ? write_exactly(file, &salt, 1, salt.iov_len, 0) : 0;
        if (code != 0)
            return code;
        if (fdatasync(file) != 0)
            return errno;
    }
    return 0;
}

int journal_create(struct journal *journal, int folder)
{
    *journal = (struct journal){.folder = folder, .end = JOURNAL_BLOCK};
    random_bytes(journal->last.salt, sizeof journal->last.salt);
    int code = open_files(journal, O_CREAT | O_TRUNC);
    return code == 0 && fsync(folder) != 0 ? errno : code;
}

int journal_resume(struct journal *journal, int folder, const struct journal_run *newer)
{
    *journal = (struct journal){
        .folder = folder, .current = newer->file, .end = newer->end, .last = newer->last};
    return open_files(journal, 0);
}

/* Or a restart could apply what its caller was told had failed. */
static int cut_debris(struct journal *journal)
{
    int file = journal->files[journal->current];

    if (journal->has_debris && (ftruncate(file, journal->end) != 0 || fdatasync(file) != 0))
        return errno;
    journal->has_debris = false;
    return 0;
}

static int write_batch(const struct journal *journal, struct slice batch)
{
    static const uint8_t padding[JOURNAL_BLOCK];
    struct header header = header_for(next_mark(journal->last), batch);
    size_t size = stored_size(batch);
    const struct iovec parts[] = {{&header, sizeof header},
                                  {(void *)batch.data, batch.size},
                                  {(void *)padding, size - sizeof header - batch.size}};
    int file = journal->files[journal->current];
    int code = write_exactly(file, parts, COUNT_OF(parts), size, journal->end);

    if (code != 0)
        return code;
    if (fault_fires(FAULT_STORAGE))
        return EIO;
    return fdatasync(file) == 0 ? 0 : errno;
}

int journal_append(struct journal *journal, struct slice batch)
{
    int code = write_batch(journal, batch);

    journal->has_debris = code != 0;
    if (code != 0)
        return cut_debris(journal) == 0 ? code : ENOTRECOVERABLE;
    journal->end += (off_t)stored_size(batch);
    journal->last = next_mark(journal->last);
    return 0;
}

int journal_switch(struct journal *journal)
{
    int other = journal->files[!journal->current];
    int code = cut_debris(journal);

    if (code != 0)
        return code;
    if (lseek(other, 0, SEEK_END) > MOST_KEPT_BYTES)
        IGNORE(ftruncate(other, JOURNAL_BLOCK));
    journal->current = !journal->current;
    journal->end = JOURNAL_BLOCK;
    return 0;
}

void journal_close(struct journal *journal)
{
    for (size_t at = 0; at < JOURNAL_FILES; at++)
        file_close(&journal->files[at]);
}

void journal_remove(struct journal *journal)
{
    journal_close(journal);
    for (size_t at = 0; at < JOURNAL_FILES; at++)
        (void)unlinkat(journal->folder, journal_names[at], 0);
}
