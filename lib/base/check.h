/* Assertions and the few macros that every file wants. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define PRINTF_LIKE(format_at, values_at) __attribute__((format(printf, format_at, values_at)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* The value of any limit that is set to `unlimited`. */
#define UNLIMITED UINT64_MAX

/* For our own mistakes, never for bad input. It stays on in releases. */
#define ASSERT(condition) (LIKELY(condition) ? (void)0 : check_fail(#condition, __FILE__, __LINE__))

_Noreturn void check_fail(const char *condition, const char *file, int line);

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}
