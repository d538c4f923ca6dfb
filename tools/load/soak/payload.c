#include "tools/load/soak/payload.h"

#include "tools/load/soak/dice.h"

#define HEAD "{\"n\":               ,\"due\":             ,\"p\":\""
#define TAIL "\"}"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

enum { NUMBER_AT = 5, NUMBER_DIGITS = 15, DUE_AT = 27, DUE_DIGITS = 13, MAX_DIGITS = 18 };
enum { LETTER_COUNT = sizeof LETTERS - 1 };

_Static_assert(sizeof HEAD TAIL - 1 == PAYLOAD_MIN_BYTES, "the smallest payload has no padding");

static void put_number(uint8_t *end, uint64_t number)
{
    do
        *--end = (uint8_t)('0' + number % 10);
    while (number /= 10);
}

uint64_t payload_number(struct bytes digits)
{
    while (digits.len && *digits.data == ' ')
        digits = bytes_skip(digits, 1);
    if (!digits.len || digits.len > MAX_DIGITS)
        return UNLIMITED;
    uint64_t number = 0;
    for (size_t i = 0; i < digits.len; i++) {
        if ((uint8_t)(digits.data[i] - '0') > 9)
            return UNLIMITED;
        number = number * 10 + (digits.data[i] - '0');
    }
    return number;
}

void payload_write(struct buf *out, const struct publisher_group *plan, struct payload payload)
{
    uint64_t dice = payload.topic << 40 ^ payload.number;
    size_t size = plan->size + dice_roll(&dice) % (plan->max_size - plan->size + 1);
    uint8_t *start = buf_reserve(out, size);
    if (!start)
        return;
    uint8_t *at = bytes_copy(start, BYTES(HEAD));
    put_number(start + NUMBER_AT + NUMBER_DIGITS, payload.number);
    put_number(start + DUE_AT + DUE_DIGITS, payload.due_us);
    const char *letters = &(LETTERS LETTERS)[dice_roll(&dice) % LETTER_COUNT];
    for (size_t left = size - PAYLOAD_MIN_BYTES, step; left; left -= step) {
        step = min_u64(left, LETTER_COUNT);
        at = bytes_copy(at, bytes_of(letters, step));
    }
    bytes_copy(at, BYTES(TAIL));
    out->len += size;
}

bool payload_read(struct bytes in, const struct publisher_group *plan, struct payload *payload,
                  struct buf *scratch)
{
    if (in.len < PAYLOAD_MIN_BYTES)
        return false;
    payload->number = payload_number(bytes_of(in.data + NUMBER_AT, NUMBER_DIGITS));
    payload->due_us = payload_number(bytes_of(in.data + DUE_AT, DUE_DIGITS));
    if (payload->number == UNLIMITED || payload->due_us == UNLIMITED)
        return false;
    buf_clear(scratch);
    payload_write(scratch, plan, *payload);
    return bytes_equal(in, buf_bytes(scratch));
}
