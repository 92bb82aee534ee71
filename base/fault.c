#include "base/fault.h"

#include <stdatomic.h>

/* Calls left until the one that fails, that one included; 0 or less is disarmed. */
static atomic_long countdown[FAULT_KIND_COUNT];

void fault_arm(enum fault_kind kind, long survivors)
{
    atomic_store(&countdown[kind], survivors + 1);
}

bool fault_pending(enum fault_kind kind)
{
    return atomic_load_explicit(&countdown[kind], memory_order_relaxed) > 0;
}

bool fault_fires(enum fault_kind kind)
{
    return fault_pending(kind) && atomic_fetch_sub(&countdown[kind], 1) == 1;
}
