#include "storage/iceberg/avro/container.h"

#include "base/random.h"

#define MAGIC "Obj\x01"
enum { BLOCK_BYTES = 256 << 10 };

struct slice avro_header_get(const avro_header *header, const char *key)
{
    struct slice value = {0};

    /* Of a repeated key the last counts, as it does for other readers. */
    VEC_EACH(property, header) {
        if (slice_equal(property->key, slice_text(key)))
            value = property->value;
    }
    return value;
}

static enum err read_header(avro_header *header, struct arena *arena, struct avro_cursor *in,
                            struct error *err)
{
    if (!slice_equal(avro_take_fixed(in, strlen(MAGIC)), slice_text(MAGIC)))
        return error_set(err, ERR_CORRUPT, "it is not an Avro file");
    for (int64_t left = 0; avro_next_item(in, &left);) {
        struct avro_property property = {.key = avro_take_bytes(in)};

        property.value = avro_take_bytes(in);
        if (header->count == AVRO_MAX_HEADER_KEYS)
            return error_set(err, ERR_LIMIT, "its Avro header has more than %d keys",
                             AVRO_MAX_HEADER_KEYS);
        TRY_ALLOC(VEC_PUSH(arena, header, property));
    }
    return avro_check(in, err);
}

static enum err read_schema(struct avro_file *file, struct arena *arena, struct error *err)
{
    struct slice text = avro_header_get(&file->header, "avro.schema");
    json_t *json;

    if (!text.data)
        return error_set(err, ERR_CORRUPT, "its Avro header has no schema");
    if (text.size > AVRO_MAX_SCHEMA_BYTES)
        return error_set(err, ERR_LIMIT, "its Avro schema is larger than %d bytes",
                         AVRO_MAX_SCHEMA_BYTES);

    enum err code = json_read(&json, arena, text, err);
    if (code == ERR_INVALID)
        return error_set(err, ERR_CORRUPT, "its Avro schema is malformed: %s", error_message(err));
    TRY(code);
    TRY(avro_schema_parse(&file->schema, arena, json, err));
    if (file->schema->kind != AVRO_RECORD || file->schema->takes_no_bytes)
        return error_set(err, ERR_CORRUPT, "its Avro schema is not that of a record with fields");
    return OK;
}

static enum err find_codec(const struct avro_codec **codec, const avro_header *header,
                           struct error *err)
{
    struct slice name = avro_header_get(header, "avro.codec");

    *codec = avro_codec_named(name.data ? name : slice_text("null"));
    if (*codec)
        return OK;
    error_format(err, ERR_UNSUPPORTED, "it uses the Avro codec '%.*s'", (int)name.size,
                 (const char *)name.data);
    error_set_hint(err, "Weir reads null, deflate, snappy and zstandard: see the table's "
                        "write.avro.compression-codec");
    return ERR_UNSUPPORTED;
}

static enum err read_blocks(struct avro_file *file, struct arena *arena,
                            const struct avro_codec *codec, struct avro_cursor *in,
                            struct error *err)
{
    struct slice sync = avro_take_fixed(in, AVRO_SYNC_SIZE);
    BUF(records);

    while (in->at < in->end) {
        size_t before = records.size;
        int64_t count = avro_take_long(in);
        struct slice block = avro_take_bytes(in);

        if (!slice_equal(avro_take_fixed(in, AVRO_SYNC_SIZE), sync))
            avro_fail(in, "a block does not end with the file's marker");
        TRY(avro_check(in, err));
        TRY(codec->expand(&records, block, err));
        if ((uint64_t)count > records.size - before)
            return error_set(err, ERR_CORRUPT,
                             "malformed Avro: a block counts more records than it holds");
        file->count += count;
    }
    TRY(avro_check(in, err));
    return buf_finish_slice(&file->records, &records, arena, err);
}

enum err avro_file_read(struct avro_file *file, struct arena *arena, struct slice bytes,
                        struct error *err)
{
    struct avro_cursor in = avro_cursor_over(bytes);
    const struct avro_codec *codec;

    *file = (struct avro_file){0};
    TRY(read_header(&file->header, arena, &in, err));
    TRY(read_schema(file, arena, err));
    TRY(find_codec(&codec, &file->header, err));
    return read_blocks(file, arena, codec, &in, err);
}

enum err avro_file_end(struct avro_cursor *in, struct error *err)
{
    if (in->at < in->end)
        avro_fail(in, "a block holds more records than it counts");
    return avro_check(in, err);
}

void avro_writer_free(struct avro_writer *writer)
{
    buf_free(&writer->block);
    buf_free(&writer->file);
}

static void put_property(struct buf *out, const char *key, const char *text)
{
    avro_put_bytes(out, slice_text(key));
    avro_put_bytes(out, slice_text(text));
}

void avro_writer_start(struct avro_writer *writer, const struct avro_codec *codec,
                       const char *schema, const char *const *properties)
{
    int64_t count = 2;

    for (const char *const *pair = properties; pair[0]; pair += 2)
        count += pair[1] != NULL;
    writer->codec = codec;
    random_bytes(writer->sync, sizeof(writer->sync));

    buf_add_text(&writer->file, MAGIC);
    avro_put_long(&writer->file, count);
    put_property(&writer->file, "avro.schema", schema);
    put_property(&writer->file, "avro.codec", codec->name);
    for (const char *const *pair = properties; pair[0]; pair += 2) {
        if (pair[1])
            put_property(&writer->file, pair[0], pair[1]);
    }
    avro_put_long(&writer->file, 0);
    buf_add(&writer->file, writer->sync, sizeof(writer->sync));
}

static enum err flush_block(struct avro_writer *writer, struct error *err)
{
    BUF(packed);

    TRY(buf_check(&writer->block, err));
    TRY(writer->codec->compress(&packed, buf_slice(&writer->block), err));
    avro_put_long(&writer->file, writer->count);
    avro_put_bytes(&writer->file, buf_slice(&packed));
    buf_add(&writer->file, writer->sync, sizeof(writer->sync));
    buf_set_size(&writer->block, 0);
    writer->count = 0;
    return OK;
}

enum err avro_writer_next(struct avro_writer *writer, struct error *err)
{
    writer->count++;
    return writer->block.size < BLOCK_BYTES ? OK : flush_block(writer, err);
}

enum err avro_writer_finish(struct slice *bytes, struct arena *arena, struct avro_writer *writer,
                            struct error *err)
{
    if (writer->count > 0)
        TRY(flush_block(writer, err));
    return buf_finish_slice(bytes, &writer->file, arena, err);
}
