/* A TCP relay on loopback, on threads of its own, that can spoil answers or make them up. */
#pragma once

#include "tests/support/scratch.h"

#include <pthread.h>
#include <stdatomic.h>

struct tap {
    const char *url;
    /* A test may change these at any time. */
    _Atomic(const char *) script; /* if set, it answers each request, and the connection closes */
    atomic_size_t budget;         /* how many more bytes of answers pass; then comes one cut */
    atomic_bool is_mute;          /* answers are swallowed */
    atomic_size_t cuts;

    int listener, port;
    pthread_mutex_t lock;
    char heard[1 << 16];
};

/* `port` is where it relays to, if it has no script. It runs until the test ends. */
struct tap *tap_start(int port);
/* The first 64KiB of what clients have sent since the last call. */
const char *tap_heard(struct tap *tap);
