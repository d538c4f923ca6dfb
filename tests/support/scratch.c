#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <ctype.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void free_at_exit(int status, void *memory)
{
    (void)status;
    free(memory);
}

static void *keep(void *memory)
{
    ASSERT(memory && !on_exit(free_at_exit, memory));
    return memory;
}

void *scratch_alloc(size_t size)
{
    return keep(calloc(1, size));
}

char *scratch_copy(struct bytes bytes)
{
    char *copy = scratch_alloc(bytes.len + 1);
    bytes_copy(copy, bytes);
    return copy;
}

struct bytes scratch_take(struct buf *buf)
{
    ASSERT(!buf->failed);
    struct bytes copy = bytes_of(scratch_copy(buf_bytes(buf)), buf->len);
    buf_fini(buf);
    return copy;
}

static int remove_entry(const char *path, const struct stat *stat, int type, struct FTW *walk)
{
    (void)stat, (void)type, (void)walk;
    remove(path);
    return 0;
}

static void remove_at_exit(int status, void *folder)
{
    (void)status;
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void)
{
    const char *parent = getenv("TMPDIR");
    char *folder = textf("%s/weir-XXXXXX", parent ? parent : P_tmpdir);
    cr_assert(mkdtemp(folder), "cannot make %s", folder);
    on_exit(remove_at_exit, folder);
    return folder;
}

char *textf(const char *format, ...)
{
    char *text;
    va_list values;
    va_start(values, format);
    ASSERT(vasprintf(&text, format, values) >= 0);
    va_end(values);
    return keep(text);
}

char *text_repeat(const char *text, size_t times)
{
    struct bytes unit = bytes_str(text);
    char *all = scratch_alloc(unit.len * times + 1);
    for (size_t i = 0; i < times; i++)
        bytes_copy(all + i * unit.len, unit);
    return all;
}

size_t text_count(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text += strlen(part))
        count++;
    return count;
}

void expect_contains(const char *text, const char *part)
{
    cr_assert(text && strstr(text, part), "expected \"%s\" in:\n%.4000s", part, text ? text : "");
}

struct bytes hex(const char *digits)
{
    struct buf out = {0};
    bool quoted = false;
    for (const char *at = digits; *at; at++) {
        if (*at == '\'') {
            quoted = !quoted;
        } else if (quoted) {
            buf_append_byte(&out, (uint8_t)*at);
        } else if (*at != ' ') {
            ASSERT(isxdigit(at[0]) && isxdigit(at[1]));
            buf_append_byte(&out, (uint8_t)strtoul((char[]){at[0], at[1], 0}, NULL, 16));
            at++;
        }
    }
    return scratch_take(&out);
}

const char *file_write(const char *folder, const char *name, const char *text)
{
    const char *path = textf("%s/%s", folder, name);
    FILE *file = fopen(path, "we");
    cr_assert(file && fputs(text, file) >= 0 && !fclose(file), "cannot write %s", path);
    return path;
}

char *file_read(const char *path)
{
    FILE *file = fopen(path, "re");
    cr_assert(file, "cannot read %s", path);
    struct buf text = {0};
    uint8_t block[4096];
    for (size_t len; (len = fread(block, 1, sizeof block, file));)
        buf_append(&text, bytes_of(block, len));
    fclose(file);
    return (char *)scratch_take(&text).data;
}

bool keep_waiting(mono_ns start)
{
    uint64_t waited = clock_now() - start;
    let_time_pass(MILLISECOND + waited / 16);
    return waited < PATIENCE;
}

void let_time_pass(uint64_t span)
{
    struct timespec left = {(time_t)(span / SECOND), (long)(span % SECOND)};
    while (nanosleep(&left, &left))
        continue;
}
