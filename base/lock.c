#include "base/lock.h"

#include "base/clock.h"

#include <errno.h>

pthread_mutex_t *lock_acquire(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

void lock_release(pthread_mutex_t **held)
{
    pthread_mutex_unlock(*held);
}

void lock_init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool lock_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline)
{
    struct timespec until = {deadline / SECOND_US, deadline % SECOND_US * 1000};

    return pthread_cond_timedwait(condition, mutex, &until) != ETIMEDOUT;
}
