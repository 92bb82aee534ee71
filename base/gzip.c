#include "base/gzip.h"

#include "base/mem.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW = 16 + MAX_WBITS, FIRST_STEP = 4 << 10, LARGEST_STEP = 1 << 20 };

static void *allocate(void *opaque, unsigned count, unsigned size)
{
    (void)opaque;
    return mem_alloc((size_t)count * size);
}

static void release(void *opaque, void *memory)
{
    (void)opaque;
    mem_free(memory);
}

static enum err inflate_step(bool *done, struct buf *out, z_stream *stream, struct error *err)
{
    size_t step = out->size < LARGEST_STEP ? out->size + FIRST_STEP : LARGEST_STEP;

    TRY_ALLOC(stream->next_out = (Bytef *)buf_reserve(out, step));
    stream->avail_out = (uInt)step;

    int status = inflate(stream, Z_NO_FLUSH);
    buf_set_size(out, out->size + step - stream->avail_out);
    if (status == Z_STREAM_END) {
        *done = stream->avail_in == 0;
        status = inflateReset(stream);
    }
    if (status == Z_MEM_ERROR)
        return error_memory(err);
    if (status != Z_OK)
        return error_set(err, ERR_INVALID, "not valid gzip: %s",
                         stream->msg ? stream->msg : "it ends too soon");
    return OK;
}

enum err gzip_inflate(struct slice *plain, struct arena *arena, struct slice packed, size_t most,
                      struct error *err)
{
    BUF(out);
    CLEANUP(inflateEnd) z_stream stream = {.zalloc = allocate, .zfree = release};

    if (packed.size > UINT_MAX)
        return error_set(err, ERR_LIMIT, "gzip data of more than 4 GiB is not read");
    stream.next_in = packed.data;
    stream.avail_in = (uInt)packed.size;
    TRY_ALLOC(inflateInit2(&stream, GZIP_WINDOW) == Z_OK);
    for (bool done = false; !done;) {
        TRY(inflate_step(&done, &out, &stream, err));
        if (out.size > most)
            return error_set(err, ERR_LIMIT, "gzip data inflates to more than %zu bytes", most);
    }
    return buf_finish_slice(plain, &out, arena, err);
}

enum err gzip_deflate(struct slice *packed, struct arena *arena, struct slice plain,
                      struct error *err)
{
    enum { MEMORY_LEVEL = 8 };
    CLEANUP(deflateEnd) z_stream stream = {.zalloc = allocate, .zfree = release};

    if (plain.size > INT_MAX)
        return error_set(err, ERR_LIMIT, "more than 2 GiB is not compressed");
    TRY_ALLOC(deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                           Z_DEFAULT_STRATEGY) == Z_OK);
    stream.next_in = plain.data;
    stream.avail_in = (uInt)plain.size;
    stream.avail_out = (uInt)deflateBound(&stream, plain.size);
    TRY_ALLOC(packed->data = stream.next_out = arena_array(arena, stream.avail_out, 1));
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
        return error_set(err, ERR_INTERNAL, "zlib could not compress");
    packed->size = stream.total_out;
    return OK;
}
