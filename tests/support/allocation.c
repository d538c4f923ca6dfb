#include "tests/support/allocation.h"

#include <stdbool.h>

/* malloc() has no argument that could carry this. */
static _Thread_local size_t countdown;

size_t allocation_fail_at(size_t count)
{
    size_t left = countdown;
    countdown = count;
    return left;
}

static bool must_fail(void)
{
    return countdown && !--countdown;
}

/* The linker's --wrap sends calls here. tests/build.mk lists the same names. */
#define WRAP(name, parameters, arguments)                    \
    void *__real_##name parameters;                          \
    void *__wrap_##name parameters;                          \
    void *__wrap_##name parameters                           \
    {                                                        \
        return must_fail() ? NULL : __real_##name arguments; \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(strdup, (const char *text), (text))
WRAP(strndup, (const char *text, size_t most), (text, most))
