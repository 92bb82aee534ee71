#include "coordinator/api/nessie/wire.h"

#include "base/name.h"
#include "base/text.h"

static const char *reason(int status)
{
    static const struct {
        int status;
        const char *reason;
    } reasons[] = {
        {400, "Bad Request"}, {401, "Unauthorized"},        {403, "Forbidden"},
        {404, "Not Found"},   {405, "Method Not Allowed"},  {409, "Conflict"},
        {410, "Gone"},        {413, "Content Too Large"},   {415, "Unsupported Media Type"},
        {502, "Bad Gateway"}, {503, "Service Unavailable"},
    };

    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        if (reasons[i].status == status)
            return reasons[i].reason;
    }
    return "Internal Server Error";
}

/* Older clients fail on a member that they do not know. */
static bool takes_details(const struct request *request)
{
    const char *spec = request_header(request, "Nessie-Client-Spec");
    int64_t version;

    return spec && text_to_int(&version, spec) && version >= 2;
}

/* Steals `details`, which may be NULL. */
static enum err reply_failure(struct request *request, const struct error *error, json_t *details)
{
    const struct error_kind *kind = error_kind(error->code);
    json_auto_t *held = details;
    BUF(message);
    ERROR(failure);

    /* An engine shows its user the message and nothing else. */
    buf_add_text(&message, error_message(error));
    if (error_hint(error))
        buf_printf(&message, "\nHint: %s", error_hint(error));

    json_t *body =
        json_pack("{s:i, s:s, s:o, s:s, s:O*}", "status", kind->http_status, "reason",
                  reason(kind->http_status), "message", json_text(buf_text(&message)), "errorCode",
                  kind->nessie_code, "errorDetails", takes_details(request) ? held : NULL);
    if (reply_json(request, kind->http_status, body, &failure) != OK)
        return reply_empty(request, kind->http_status);
    return OK;
}

void nessie_reply_error(struct request *request, const struct error *error)
{
    reply_failure(request, error, NULL);
}

json_t *nessie_conflict_json(const char *type, const char *name, const char *message)
{
    return json_pack("{s:s, s:o?, s:o}", "conflictType", type, "key",
                     name ? nessie_key_json(name) : NULL, "message", json_text(message));
}

enum err nessie_reply_conflicts(struct request *request, json_t *conflicts, struct error *err)
{
    ERROR(error);

    error_move(&error, err);
    return reply_failure(
        request, &error,
        json_pack("{s:s, s:O}", "type", "REFERENCE_CONFLICTS", "conflicts", conflicts));
}

enum err nessie_reply_no_content(struct request *request, const char *name, const char *ref)
{
    ERROR(error);

    error_format(&error, ERR_NO_TABLE, "Could not find content for key '%s' in reference '%s'.",
                 name_written(request->arena, name), ref);
    return reply_failure(
        request, &error,
        json_pack("{s:s, s:o}", "type", "CONTENT_KEY", "contentKey", nessie_key_json(name)));
}
