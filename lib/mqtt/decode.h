/* Bytes to packets, in either direction of a connection. */
#pragma once

#include "mqtt/packet.h"

enum decode { DECODE_OK, DECODE_NEED_MORE, DECODE_REFUSED };

struct mqtt_decoder {
    enum mqtt_version version; /* if 0, a CONNECT sets it, even one that is then refused */
    size_t max_bytes;          /* of a whole packet */
    uint8_t reason;            /* after DECODE_REFUSED: the MQTT 5 code, */
    const char *why;           /* and the cause in words */
};

/*
 * On DECODE_OK, *packet borrows from `in`, and the caller drops *size bytes when done with it.
 * On DECODE_NEED_MORE, *size is the packet's size, or 0 if even that is not known yet.
 */
enum decode mqtt_decode(struct mqtt_decoder *decoder, struct bytes in, struct mqtt_packet *packet,
                        size_t *size);

/* The version that the start of a CONNECT names, if there is enough of it; else 0. */
enum mqtt_version mqtt_peek_version(struct bytes in);

/* Steps through the `items` of a decoded SUBSCRIBE or UNSUBSCRIBE. */
bool mqtt_next_filter(struct bytes *items, enum mqtt_type type, struct mqtt_filter *filter);
