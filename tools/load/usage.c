#include "tools/load/usage.h"

#include "base/bytes.h"
#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

static void take_kibibytes(const char *line, struct bytes key, uint64_t *bytes)
{
    if (bytes_start_with(bytes_str(line), key))
        *bytes = strtoull(line + key.len, NULL, 10) * 1024;
}

bool usage_read(struct usage *usage, pid_t pid)
{
    char text[256];
    clockid_t cpu_clock;
    snprintf(text, sizeof text, "/proc/%d/status", pid);
    FILE *status = clock_getcpuclockid(pid, &cpu_clock) ? NULL : fopen(text, "re");
    if (!status)
        return false;
    *usage = (struct usage){.cpu_ns = clock_read(cpu_clock)};
    while (fgets(text, sizeof text, status)) {
        take_kibibytes(text, BYTES("VmRSS:"), &usage->resident_bytes);
        take_kibibytes(text, BYTES("RssAnon:"), &usage->anonymous_bytes);
        take_kibibytes(text, BYTES("VmHWM:"), &usage->peak_resident_bytes);
    }
    fclose(status);
    return usage->resident_bytes; /* a process that has exited has none */
}
