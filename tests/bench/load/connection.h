/* A bare keep-alive HTTP/1.1 connection to loopback, cheap enough not to be the bottleneck. */
#pragma once

#include "base/buf.h"

/* Set `port` and `token`, and `socket` to -1. */
struct connection {
    int port, socket;
    const char *token;
    struct buf out, in;
    const char *body; /* of the last reply, with a NUL after it */
};

/* The reply's status, or 0 if the connection failed. `body` may be NULL. */
int connection_send(struct connection *connection, const char *method, const char *path,
                    const char *body);
void connection_close(struct connection *connection);
