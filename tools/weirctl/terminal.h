/* Standard input as a terminal with some of its habits off, which a signal does not leave off. */
#pragma once

#include "base/clock.h"

#include <signal.h>
#include <stdbool.h>
#include <termios.h>

struct terminal {
    struct termios saved;
    sigset_t saved_mask;
    int signals;
};

/* Clears `local_modes`, such as ECHO. Returns false, having done nothing, if it is no terminal. */
bool terminal_take(struct terminal *terminal, tcflag_t local_modes);
void terminal_restore(struct terminal *terminal);

enum terminal_event { TERMINAL_INPUT, TERMINAL_TIME_UP, TERMINAL_RESIZED, TERMINAL_INTERRUPTED };

enum terminal_event terminal_wait(struct terminal *terminal, mono_ns until);
