/* A loopback server that gives prepared replies, one for each request, and keeps the requests. */
#pragma once

#include "base/arena.h"

/* In place of a reply. */
#define SCRIPT_HANG_UP "hang up"
#define SCRIPT_STAY_SILENT "stay silent"

struct scripted_http;

/* `replies` ends in NULL. Each is a status line without its version, any headers, a blank line and
 * the body, with "\n" ending the lines. It stops when `arena` is freed. */
struct scripted_http *scripted_http_start(struct arena *arena, const char *const *replies);
#define SCRIPTED_HTTP(arena, ...)                                                                  \
    scripted_http_start((arena), (const char *const[]){__VA_ARGS__, NULL})

const char *scripted_http_url(const struct scripted_http *server);
size_t scripted_http_connections(struct scripted_http *server);
size_t scripted_http_requests(struct scripted_http *server);
/* Head and body, as they came. */
const char *scripted_http_request(struct scripted_http *server, size_t index);
