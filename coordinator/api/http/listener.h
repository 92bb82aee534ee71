/* A listening socket, and the thread that accepts from it. */
#pragma once

#include "base/arena.h"

#include <sys/socket.h>

struct listener;

/* Takes over `socket`. */
typedef void (*listener_accepted)(int socket, const struct sockaddr *peer, socklen_t peer_size,
                                  void *context);

/* `address` is HOST:PORT or [IPV6]:PORT. */
enum err listener_check_address(const char *address, struct error *err) MUST_CHECK;
/* It lives in `arena`, which also stops it. */
enum err listener_open(struct listener **listener, struct arena *arena, const char *address,
                       listener_accepted accepted, void *context, struct error *err) MUST_CHECK;
/* With the port that was picked. */
const char *listener_address(const struct listener *listener);
/* May be repeated. */
void listener_stop(struct listener *listener);
