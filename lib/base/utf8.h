#pragma once

#include "base/bytes.h"

/* The length of the character that `text` starts with; 0 if it is ill-formed (RFC 3629). */
size_t utf8_char_len(struct bytes text);
/* Whether `text` is well-formed and free of U+0000, as every MQTT string must be. */
bool utf8_is_text(struct bytes text);
