/* Makes one of Weir's own allocations fail. Unit tests and fuzzers are linked through this. */
#pragma once

#include <stddef.h>

/*
 * The `count`th allocation on this thread from now fails, and no other; 0 lets all succeed. Returns
 * what was left of the last count, which is 0 if that allocation has failed.
 */
size_t allocation_fail_at(size_t count);
