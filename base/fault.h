/* Countdown faults: a test arms the Nth allocation or storage call of the process to fail. */
#pragma once

#include "base/macros.h"

enum fault_kind { FAULT_MEMORY, FAULT_STORAGE, FAULT_KIND_COUNT };

/* Lets `survivors` calls pass and fails the next one. A negative number disarms. */
void fault_arm(enum fault_kind kind, long survivors);
/* Whether the armed fault has yet to fire. */
bool fault_pending(enum fault_kind kind);
/* Asked before each real call: true means fail it. */
bool fault_fires(enum fault_kind kind);
