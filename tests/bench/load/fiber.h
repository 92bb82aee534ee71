/* Clients that share a thread and take turns whenever one waits. With a thread each, switching
 * between them would cost the generator more than its requests do. */
#pragma once

#include "base/macros.h"

/* Runs `body` for each index below `count`, until all have returned. False if none could start. */
bool fibers_run(size_t count, void (*body)(size_t index, void *context), void *context) MUST_CHECK;
/* Whether `socket` (or -1) became readable before `deadline`, on clock_monotonic(). Outside a fiber
 * it blocks. */
bool fiber_wait(int socket, int64_t deadline);
