/* Buffers, UTF-8, escaping and the log. */
#include "base/escape.h"
#include "base/log.h"
#include "base/utf8.h"
#include "tests/support/http.h"

#include <criterion/criterion.h>
#include <unistd.h>

Test(buf, grows_and_is_consumed_from_the_front)
{
    struct buf buf = {0};
    for (int i = 0; i < 1000; i++)
        buf_printf(&buf, "%03d", i);
    buf_append(&buf, BYTES(""));
    cr_assert_eq(buf.len, 3000);
    buf_consume(&buf, 2994);
    cr_assert(bytes_equal(buf_bytes(&buf), BYTES("998999")));
    buf_fini(&buf);
    cr_assert(!buf.data && !buf.len);
}

Test(buf, takes_nothing_more_after_a_failed_allocation_until_it_is_cleared)
{
    struct buf buf = {0};
    buf_append(&buf, BYTES("kept"));
    cr_assert_null(buf_reserve(&buf, SIZE_MAX / 4));
    buf_append_byte(&buf, '!');
    buf_printf(&buf, "!");
    cr_assert(buf.failed && bytes_equal(buf_bytes(&buf), BYTES("kept")));
    buf_clear(&buf);
    buf_append(&buf, BYTES("and again"));
    cr_assert(!buf.failed && bytes_equal(buf_bytes(&buf), BYTES("and again")));
    buf_fini(&buf);
}

/* Writes `point` in `len` bytes, even if that is too many. */
static struct bytes spell(uint8_t *out, uint32_t point, size_t len)
{
    for (size_t i = len - 1; i > 0; i--, point >>= 6)
        out[i] = 0x80 | (point & 0x3F);
    out[0] = (uint8_t)(len == 1 ? point : 0xFF00U >> len | point);
    return bytes_of(out, len);
}

Test(utf8, only_the_shortest_form_of_a_scalar_value_is_a_character)
{
    const uint32_t ends[] = {0, 1 << 7, 1 << 11, 1 << 16, 1 << 21};
    uint8_t room[4];
    for (size_t len = 1; len <= 4; len++) {
        for (uint32_t point = 0; point < ends[len]; point++) {
            bool is_scalar = point <= 0x10FFFF && (point < 0xD800 || point > 0xDFFF);
            size_t wanted = is_scalar && point >= ends[len - 1] ? len : 0;
            struct bytes text = spell(room, point, len);
            if (utf8_char_len(text) != wanted ||
                (len > 1 && utf8_char_len(bytes_of(room, len - 1))))
                cr_assert_fail("U+%04X in %zu bytes", point, len);
        }
    }
}

Test(utf8, a_fault_is_found_at_any_offset)
{
    for (size_t at = 0; at < 40; at++) {
        char *text = text_repeat("a", 40);
        cr_assert(utf8_is_text(bytes_of(text, at)));
        for (size_t i = 0; i < 4; i++) {
            text[at] = "\x00\x80\xC3\xFF"[i];
            cr_assert_not(utf8_is_text(bytes_of(text, 40)), "byte %zu at %zu", i, at);
        }
        cr_assert(utf8_is_text(bytes_str(textf("%.*s\xC3\xA9 and more", (int)at, text))));
    }
}

Test(escape, controls_and_broken_bytes_become_harmless)
{
    struct bytes text = BYTES("a\0\n\x1B\x7F\xC2\x9B\xFF\xC3\xA9\"\\\xC2");
    struct buf out = {0};
    escape_text(&out, text);
    cr_assert_str_eq(scratch_copy(scratch_take(&out)),
                     "a\\u0000\\u000a\\u001b\\u007f\\u009b\uFFFD\u00E9\"\\\uFFFD");
    escape_quoted(&out, BYTES("\"\\\n"));
    cr_assert_str_eq(scratch_copy(scratch_take(&out)), "\"\\\"\\\\\\u000a\"");
}

/* Closes the log, and returns what was written. */
static const char *written(struct log *log, const char *path)
{
    fclose(log->file);
    return file_read(path);
}

Test(escape, marks_that_reverse_text_or_end_a_line_become_harmless)
{
    struct buf out = {0};
    escape_text(&out, hex("e280ae e281a6 e280a8 e280a6"));
    cr_assert_str_eq(scratch_copy(scratch_take(&out)), "\\u202e\\u2066\\u2028\u2026");
}

Test(log, an_event_is_one_line_whatever_a_peer_supplied)
{
    const char *path = file_write(scratch_folder(), "log", "");
    struct log log = {fopen(path, "w"), LOG_LEVEL_INFO, .max_lines_per_second = UNLIMITED};
    log_debug(&log, "hidden", "below the level");
    log_write(&log, LOG_LEVEL_WARNING, "closed", BYTES("a\"\n"), "topic %s", "b\n");
    log.format = LOG_FORMAT_JSON;
    log_write(&log, LOG_LEVEL_ERROR, "closed", BYTES("a\"\n"), "%s", text_repeat("\xC3\xA9", 5000));

    const char *text = written(&log, path);
    cr_assert_eq(text_count(text, "\n"), 2);
    expect_contains(text, "Z warning: client \"a\\\"\\u000a\": topic b\\u000a\n");
    cr_assert(utf8_is_text(bytes_str(text)));
    struct json_object *line = json_of(strchr(text, '\n'));
    expect_json(line, "/level", "'error'");
    expect_json(line, "/event", "'closed'");
    cr_assert_str_eq(json_text_at(line, "/client"), "a\"\n");
}

Test(log, chatter_is_withheld_counted_and_hides_no_error)
{
    const char *path = file_write(scratch_folder(), "log", "");
    struct log log = {fopen(path, "w"), .max_lines_per_second = 3};
    mono_ns later = clock_now() + 1000 * SECOND;
    log_catch_up(&log, later); /* opens a second that the real clock cannot end */
    for (int i = 0; i < 10; i++)
        log_info(&log, "chatter", "chatter");
    log_error(&log, "fault", "fault");
    log_catch_up(&log, later + SECOND);
    log_info(&log, "chatter", "chatter");

    const char *text = written(&log, path);
    cr_assert_eq(text_count(text, "chatter"), 4);
    expect_contains(text, "error: fault");
    expect_contains(text, "info: 7 more lines were withheld");
}

Test(log, a_reader_that_stalls_blocks_nothing_and_is_told_what_it_lost)
{
    int ends[2];
    cr_assert(!pipe(ends));
    struct log log = {fdopen(ends[1], "w"), .max_lines_per_second = UNLIMITED};
    setbuf(log.file, NULL);
    enum { LINES = 2000, ROOM = 4 * 1024 * 1024 };
    for (int i = 0; i < LINES; i++)
        log_info(&log, "chatter", "chatter %s", text_repeat("\x01", 1000));
    char *text = scratch_alloc(ROOM);
    cr_assert_gt(read(ends[0], text, ROOM - 1), 0);
    size_t kept = text_count(text, "chatter");
    log_catch_up(&log, clock_now());
    cr_assert_gt(read(ends[0], text, ROOM - 1), 0);
    expect_contains(text, textf("warning: %zu more lines were lost", LINES - kept));
    fclose(log.file);
}
