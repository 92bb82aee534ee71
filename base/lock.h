/* A mutex held to the end of a scope, and waits that use the monotonic clock. */
#pragma once

#include "base/macros.h"

#include <pthread.h>

pthread_mutex_t *lock_acquire(pthread_mutex_t *mutex);
void lock_release(pthread_mutex_t **held);
#define LOCKED(mutex)                                                                              \
    CLEANUP(lock_release) __attribute__((unused)) pthread_mutex_t *held_ = lock_acquire(mutex)

/* Prepares a condition for lock_wait_until(). */
void lock_init_condition(pthread_cond_t *condition);
/* False once clock_monotonic() has passed `deadline`. */
bool lock_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline);
