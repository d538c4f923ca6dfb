/* Memory, text, files and folders that last until the test ends, so that no test frees them. */
#pragma once

#include "base/buf.h"
#include "base/clock.h"

/* How long any wait lasts before it fails the test. */
#define PATIENCE (30 * SECOND)

/* A list of strings that ends in NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Zeroed. */
void *scratch_alloc(size_t size);
/* A copy, followed by a NUL. */
char *scratch_copy(struct bytes bytes);
/* Takes over what a buffer holds, and leaves it empty. */
struct bytes scratch_take(struct buf *buf);
const char *scratch_folder(void);

char *textf(const char *format, ...) PRINTF_LIKE(1, 2);
char *text_repeat(const char *text, size_t times);
size_t text_count(const char *text, const char *part);
void expect_contains(const char *text, const char *part);
/* hex("e0 00") is those two bytes. Text between single quotes stands for itself: "00 02 'ab'". */
struct bytes hex(const char *digits);

/* Returns the file's path. */
const char *file_write(const char *folder, const char *name, const char *text);
char *file_read(const char *path);

/* For `while (!done) cr_assert(keep_waiting(start), ...)`: naps, and is false past PATIENCE. */
bool keep_waiting(mono_ns start);
/* Only for a test whose subject is that time has passed. */
void let_time_pass(uint64_t span);
