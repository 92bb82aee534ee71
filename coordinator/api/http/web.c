#include "coordinator/api/http/web.h"

#include "base/text.h"

static const char *content_type_of(const char *name)
{
    if (text_ends_with(name, ".html"))
        return "text/html; charset=utf-8";
    if (text_ends_with(name, ".css"))
        return "text/css; charset=utf-8";
    return text_ends_with(name, ".svg") ? "image/svg+xml" : "text/javascript; charset=utf-8";
}

enum err web_get_file(struct request *request, struct error *err)
{
    const char *name =
        request_param(request, "file") ? request_param(request, "file") : "index.html";
    const struct web_file *file = web_files;

    while (file->name && strcmp(file->name, name) != 0)
        file++;
    if (!file->name)
        return error_set(err, ERR_NOT_FOUND, "the web page has no file '%s'", name);
    TRY(reply_header(
        request, "Content-Security-Policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'", err));
    TRY(reply_header(request, "X-Content-Type-Options", "nosniff", err));
    TRY(reply_header(request, "Cache-Control", "no-cache", err));
    return reply_bytes(request, 200, content_type_of(name), *file->bytes, err);
}
