/* libFuzzer's way in. WEIR_FUZZ_TARGET names the target. */
#include "tests/fuzz/targets.h"

#include "base/text.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct fuzz_target *chosen;
    ERROR(err);

    for (const struct fuzz_target *target = fuzz_targets; !chosen; target++) {
        if (!target->name)
            abort();
        if (text_equal(target->name, getenv("WEIR_FUZZ_TARGET")))
            chosen = target;
    }
    fuzz_run(chosen, slice_of(data, size), &err);
    return 0;
}
