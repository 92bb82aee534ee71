#include "clients/lib/text_file.h"

#include "base/file.h"
#include "base/text.h"

#include <iconv.h>
#include <unistd.h>

static enum err read_bytes(struct slice *bytes, struct arena *arena, const char *path, size_t most,
                           struct error *err)
{
    BUF(input);

    if (strcmp(path, "-") == 0) {
        TRY(file_read_descriptor(&input, STDIN_FILENO, "standard input", most, err));
        return buf_finish_slice(bytes, &input, arena, err);
    }
    enum err code = file_read(bytes, arena, path, most, err);
    if (code == ERR_NO_FILE || code == ERR_IO)
        return error_set(err, ERR_INVALID, "%s", error_message(err));
    return code;
}

static enum err from_utf16(struct slice *bytes, struct arena *arena, const char *path,
                           struct error *err)
{
    size_t room = bytes->size * 2;
    size_t left = bytes->size;
    char *input = (char *)bytes->data;
    char *text = arena_array(arena, room + 1, 1);
    char *end = text;

    TRY_ALLOC(text);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return error_set(err, ERR_INVALID, "%s: save it as UTF-8; this system cannot read UTF-16",
                         path);
    size_t converted = iconv(converter, &input, &left, &end, &room);
    iconv_close(converter);
    if (converted == (size_t)-1)
        return error_set(err, ERR_INVALID, "%s: begins as UTF-16 but is not; save it as UTF-8",
                         path);
    *bytes = slice_of(text, (size_t)(end - text));
    return OK;
}

static enum err require_utf8(struct slice bytes, const char *path, struct error *err)
{
    for (size_t line = 1; bytes.size > 0; line++) {
        const uint8_t *newline = memchr(bytes.data, '\n', bytes.size);
        size_t size = newline ? (size_t)(newline - bytes.data) + 1 : bytes.size;

        if (!text_is_utf8(slice_of(bytes.data, size)))
            return error_set(err, ERR_INVALID,
                             "%s:%zu: this is not UTF-8 text; save the file as UTF-8", path, line);
        bytes = slice_of(bytes.data + size, bytes.size - size);
    }
    return OK;
}

enum err text_file_read(const char **text, struct arena *arena, const char *path, size_t most,
                        struct error *err)
{
    struct slice bytes;

    if (!path || !*path)
        return error_set(err, ERR_INVALID, "the file's name is empty");
    TRY(read_bytes(&bytes, arena, path, most, err));
    if (slice_starts_with(bytes, slice_text("\xff\xfe")) ||
        slice_starts_with(bytes, slice_text("\xfe\xff")))
        TRY(from_utf16(&bytes, arena, path, err));
    if (slice_starts_with(bytes, slice_text("\xef\xbb\xbf")))
        bytes = slice_of(bytes.data + 3, bytes.size - 3);
    TRY(require_utf8(bytes, path, err));
    *text = (const char *)bytes.data;
    return OK;
}
