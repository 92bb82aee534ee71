/* Preloaded into a server, moves its wall clock by SHIFT_SECONDS. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    const char *shift = getenv("SHIFT_SECONDS");
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);

    if (result == 0 && clock_id == CLOCK_REALTIME && shift)
        tp->tv_sec += strtol(shift, NULL, 10);
    return result;
}
