/* A copy of a store that is in use: one snapshot, read beside the process that holds the store. */
#include "storage/kv/kv.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <lmdb.h>
#include <unistd.h>

static void close_environment(MDB_env **env)
{
    mdb_env_close(*env);
}

static int write_snapshot(const char *source, int file)
{
    CLEANUP(close_environment) MDB_env *env = NULL;
    int code = mdb_env_create(&env);

    if (code == 0)
        code = mdb_env_open(env, source, MDB_RDONLY | MDB_NOTLS, 0600);
    if (code == 0)
        code = mdb_env_copyfd2(env, file, MDB_CP_COMPACT);
    return code;
}

enum err kv_copy(const char *source, const char *folder, struct error *err)
{
    ARENA(arena);
    const char *path = arena_printf(&arena, "%s/data.mdb", folder);
    int code = MDB_MAP_RESIZED;

    TRY_ALLOC(path);
    TRY(file_make_folders(folder, 0700, err));
    CLEANUP(file_close) int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return error_errno(err, errno, "cannot create %s", path);
    /* The store can outgrow its map between being opened and being read; nothing is written then.
     */
    while (code == MDB_MAP_RESIZED)
        code = write_snapshot(source, file);
    if (code == 0 && fsync(file) != 0)
        code = errno;
    if (code > 0)
        return error_errno(err, code, "cannot copy the store in %s to %s", source, folder);
    if (code < 0)
        return error_set(err, ERR_CORRUPT, "cannot copy the store in %s: %s", source,
                         mdb_strerror(code));
    return file_sync_folder(folder, err);
}
