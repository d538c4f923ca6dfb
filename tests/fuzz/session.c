/* The session state machine: whatever clients do, in whatever order. See simulation.h. */
#include "tests/support/simulation.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    /* The first byte says which allocation fails, if any. */
    if (len)
        simulate(bytes_of(data + 1, len - 1), data[0] < 128 ? 0 : 3 * (data[0] - 128U));
    return 0;
}
