/* The web page: static files that the build embeds. They hold no data, so they need no token. */
#pragma once

#include "coordinator/api/http/http.h"

struct web_file {
    const char *name;
    const struct slice *bytes;
};

/* Ends with a NULL name. */
extern const struct web_file web_files[];

/* The route's `file`, or without one the page itself. */
enum err web_get_file(struct request *request, struct error *err);
