#include "tools/weirctl/terminal.h"

#include "base/check.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

bool terminal_take(struct terminal *terminal, tcflag_t local_modes)
{
    if (tcgetattr(STDIN_FILENO, &terminal->saved))
        return false;
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH};
    sigset_t mask;
    sigemptyset(&mask);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&mask, numbers[i]);
    sigprocmask(SIG_BLOCK, &mask, &terminal->saved_mask);
    terminal->signals = signalfd(-1, &mask, SFD_CLOEXEC);

    struct termios modes = terminal->saved;
    modes.c_lflag &= ~local_modes;
    modes.c_cc[VSUSP] = _POSIX_VDISABLE; /* the shell would put its own modes back */
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &modes);
    return true;
}

void terminal_restore(struct terminal *terminal)
{
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal->saved);
    close(terminal->signals);
    sigprocmask(SIG_SETMASK, &terminal->saved_mask, NULL);
}

enum terminal_event terminal_wait(struct terminal *terminal, mono_ns until)
{
    struct pollfd watched[] = {{terminal->signals, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    uint64_t left = until - min_u64(until, clock_now());
    if (poll(watched, COUNT_OF(watched), until == NEVER ? -1 : (int)(left / MILLISECOND)) <= 0)
        return TERMINAL_TIME_UP;
    struct signalfd_siginfo caught;
    if (!watched[0].revents || read(terminal->signals, &caught, sizeof caught) <= 0)
        return TERMINAL_INPUT;
    return caught.ssi_signo == SIGWINCH ? TERMINAL_RESIZED : TERMINAL_INTERRUPTED;
}
