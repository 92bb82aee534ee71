#include "tests/unit/base/scripted_http.h"

#include "base/file.h"
#include "base/text.h"
#include "tests/unit/support.h"

#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_REQUESTS = 16, REQUEST_BYTES = 4096 };

/* The thread allocates nothing, so that tests can arm faults. */
struct scripted_http {
    const char *url;
    const char *replies[MOST_REQUESTS + 1];
    char requests[MOST_REQUESTS][REQUEST_BYTES];
    atomic_size_t request_count, connection_count;
    int listener, stop[2];
    pthread_t thread;
};

static bool readable(const struct scripted_http *server, int descriptor)
{
    struct pollfd watched[] = {{descriptor, POLLIN, 0}, {server->stop[0], POLLIN, 0}};

    return poll(watched, 2, -1) > 0 && !watched[1].revents;
}

static bool is_whole(const char *request)
{
    const char *end = strstr(request, "\r\n\r\n"), *length = strstr(request, "Content-Length:");

    return end && strlen(end + 4) >= (length ? strtoul(strchr(length, ' '), NULL, 10) : 0);
}

static bool receive(struct scripted_http *server, int connection, char *request)
{
    for (size_t size = 0; !is_whole(request);) {
        ssize_t got = readable(server, connection)
                          ? read(connection, request + size, REQUEST_BYTES - 1 - size)
                          : 0;

        if (got <= 0)
            return false;
        size += (size_t)got;
    }
    return true;
}

/* False once the connection is of no more use. */
static bool serve_one(struct scripted_http *server, int connection)
{
    size_t index = server->request_count;
    const char *reply = server->replies[index];

    if (!reply || !receive(server, connection, server->requests[index]))
        return false;
    server->request_count++;
    if (text_equal(reply, SCRIPT_STAY_SILENT))
        readable(server, connection);
    return text_starts_with(reply, "HTTP/") &&
           send(connection, reply, strlen(reply), MSG_NOSIGNAL) > 0;
}

static void *serve(void *context)
{
    struct scripted_http *server = context;

    while (readable(server, server->listener)) {
        CLEANUP(file_close) int connection = accept(server->listener, NULL, NULL);

        server->connection_count++;
        while (connection >= 0 && serve_one(server, connection))
            continue;
    }
    return NULL;
}

static void stop(void *context)
{
    struct scripted_http *server = context;

    close(server->stop[1]);
    pthread_join(server->thread, NULL);
    close(server->stop[0]);
    close(server->listener);
}

static const char *on_the_wire(struct arena *arena, const char *reply)
{
    const char *end = strstr(reply, "\n\n");
    BUF(out);

    if (!end)
        return reply;
    buf_add_text(&out, "HTTP/1.1 ");
    for (const char *at = reply; at <= end; at++)
        buf_printf(&out, "%s%c", *at == '\n' ? "\r" : "", *at);
    buf_printf(&out, "Content-Length: %zu\r\n\r\n%s", strlen(end + 2), end + 2);
    return buf_finish(&out, arena);
}

struct scripted_http *scripted_http_start(struct arena *arena, const char *const *replies)
{
    struct scripted_http *server = arena_new(arena, struct scripted_http);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);

    for (size_t i = 0; i < MOST_REQUESTS && replies[i]; i++)
        server->replies[i] = on_the_wire(arena, replies[i]);
    server->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (server->listener < 0)
        abort();
    assert_return_code(bind(server->listener, (struct sockaddr *)&address, size), 0);
    assert_return_code(listen(server->listener, 4), 0);
    assert_return_code(getsockname(server->listener, (struct sockaddr *)&address, &size), 0);
    assert_return_code(pipe(server->stop), 0);
    server->url = arena_printf(arena, "http://127.0.0.1:%d", ntohs(address.sin_port));
    assert_int_equal(pthread_create(&server->thread, NULL, serve, server), 0);
    assert_true(arena_defer(arena, stop, server));
    return server;
}

const char *scripted_http_url(const struct scripted_http *server)
{
    return server->url;
}

size_t scripted_http_connections(struct scripted_http *server)
{
    return server->connection_count;
}

size_t scripted_http_requests(struct scripted_http *server)
{
    return server->request_count;
}

const char *scripted_http_request(struct scripted_http *server, size_t index)
{
    assert_true(index < server->request_count);
    return server->requests[index];
}
