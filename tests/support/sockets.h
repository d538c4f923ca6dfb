/* Makes send(), sendmsg() and recv() misbehave on this thread. Unit tests are linked through this.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct socket_trouble {
    bool is_erratic; /* most calls are short, or say that they would block */
    unsigned seed;
    size_t breaking_call; /* the call that finds its connection reset, counting from 1; or 0 */
    size_t calls;
};

/* NULL ends the trouble. */
void sockets_trouble(struct socket_trouble *trouble);
