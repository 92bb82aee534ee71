#include "clients/cli/import/remote.h"

#include "base/clock.h"
#include "base/http_client.h"
#include "base/text.h"

#define STALL_US (2 * MINUTE_US)
#define FIRST_PAUSE_US (250 * MILLISECOND_US)
#define LIST_VIEWS "GET /v1/{prefix}/namespaces/{namespace}/views"
enum { MOST_TRIES = 4 };

static enum err explain(const struct http_reply *reply, struct arena *arena, struct error *err)
{
    bool denied = reply->status == 401 || reply->status == 403;
    json_t *body = NULL;
    ERROR(unreadable);

    if (json_read(&body, arena, reply->body, &unreadable) != OK)
        body = NULL;

    const char *message = json_text_at(json_object_get(body, "error"), "message");
    if (!message)
        message = json_text_at(body, "error");
    error_format(err, denied ? ERR_FORBIDDEN : ERR_IO, "the other catalog answered %d: %s",
                 reply->status, message ? message : "no reason given");
    return denied ? error_set_hint(err, "give its token in WEIR_IMPORT_TOKEN, or its OAuth "
                                        "ID:SECRET in WEIR_IMPORT_CREDENTIAL")
                  : err->code;
}

static enum err ask(json_t **body, struct arena *arena, const struct remote *remote,
                    struct http_call call, struct error *err)
{
    struct http_reply reply;

    TRY_ALLOC(call.url);
    call.bearer = remote->token;
    call.stall_timeout_us = STALL_US;
    for (int tries = 1;; tries++) {
        if (http_send(&reply, arena, remote->http, &call, err))
            return error_wrap(err, "the other catalog");
        if ((reply.status != 429 && reply.status != 503) || tries == MOST_TRIES)
            break;
        clock_sleep(FIRST_PAUSE_US << tries);
    }
    if (reply.status != 200)
        return explain(&reply, arena, err);
    if (json_read(body, arena, reply.body, err) || !json_is_object(*body))
        return error_set(err, ERR_IO, "the other catalog's answer is not a JSON object");
    return OK;
}

enum err remote_get(json_t **reply, struct arena *arena, const struct remote *remote,
                    const char *path, struct error *err)
{
    return ask(reply, arena, remote,
               (struct http_call){.url = arena_printf(arena, "%s/%s", remote->base, path)}, err);
}

static int without_slashes(const char *uri)
{
    size_t size = strlen(uri);

    while (size && uri[size - 1] == '/')
        size--;
    return (int)size;
}

static enum err sign_in(struct remote *remote, struct arena *arena,
                        const struct rest_source *source, struct error *err)
{
    char *id = arena_strdup(arena, source->credential);
    struct http_call call = {.method = "POST",
                             .url = source->oauth_uri,
                             .content_type = "application/x-www-form-urlencoded"};
    json_t *reply;
    BUF(form);

    TRY_ALLOC(id);
    char *colon = strchr(id, ':');
    buf_add_text(&form, "grant_type=client_credentials&scope=");
    text_add_percent(&form, source->scope ? source->scope : "catalog");
    if (colon) {
        *colon = '\0';
        buf_add_text(&form, "&client_id=");
        text_add_percent(&form, id);
    }
    buf_add_text(&form, "&client_secret=");
    text_add_percent(&form, colon ? colon + 1 : id);
    TRY(buf_finish_slice(&call.body, &form, arena, err));
    if (!call.url)
        call.url =
            arena_printf(arena, "%.*s/v1/oauth/tokens", without_slashes(source->uri), source->uri);
    TRY(ask(&reply, arena, remote, call, err));
    return json_get_text(&remote->token, reply, "access_token", JSON_REQUIRED, err);
}

/* As clients merge them: the catalog's overrides, then the user's, then the catalog's defaults. */
static const char *setting(const json_t *config, const char *key, const char *given)
{
    const char *override = json_text_at(json_object_get(config, "overrides"), key);

    if (override || given)
        return override ? override : given;
    return json_text_at(json_object_get(config, "defaults"), key);
}

static const char *path_of(const char *uri)
{
    const char *host = strstr(uri, "://");

    return host ? strchrnul(host + strlen("://"), '/') : uri;
}

static enum err configure(struct remote *remote, struct arena *arena,
                          const struct rest_source *source, const json_t *config, struct error *err)
{
    const char *path = path_of(setting(config, "uri", source->uri));
    const char *prefix = setting(config, "prefix", source->prefix);
    const json_t *endpoints = json_object_get(config, "endpoints");

    if (!json_object_get(config, "defaults") && !json_object_get(config, "overrides"))
        return error_set(err, ERR_INVALID, "%s is not an Iceberg REST catalog", source->uri);
    TRY_ALLOC(remote->base = arena_printf(
                  arena, "%.*s%.*s/v1%s%s", (int)(path_of(source->uri) - source->uri), source->uri,
                  without_slashes(path), path, prefix && *prefix ? "/" : "", prefix ? prefix : ""));
    remote->separator = setting(config, "namespace-separator", "%1F");
    remote->has_views = text_equal(setting(config, "view-endpoints-supported", NULL), "true");
    for (size_t i = 0; i < json_array_size(endpoints); i++)
        remote->has_views |=
            text_equal(json_string_value(json_array_get(endpoints, i)), LIST_VIEWS);
    return OK;
}

static void close_client(void *client)
{
    http_client_close(client);
}

enum err remote_open(struct remote *remote, struct arena *arena, const struct rest_source *source,
                     struct error *err)
{
    json_t *config;
    BUF(url);

    *remote = (struct remote){.token = source->token};
    TRY(http_client_open(&remote->http, source->ca_file, err));
    TRY_ALLOC(arena_defer(arena, close_client, remote->http));
    if (!source->token && source->credential)
        TRY(sign_in(remote, arena, source, err));
    buf_printf(&url, "%.*s/v1/config", without_slashes(source->uri), source->uri);
    if (source->warehouse) {
        buf_add_text(&url, "?warehouse=");
        text_add_percent(&url, source->warehouse);
    }
    TRY(ask(&config, arena, remote, (struct http_call){.url = buf_finish(&url, arena)}, err));
    return configure(remote, arena, source, config, err);
}
