/* Turns arbitrary bytes into MQTT packets, over so few ids and topics that they often meet. */
#pragma once

#include "mqtt/encode.h"

/* Takes one byte from the script, as a number below `bound`. An empty script gives 0. */
unsigned script_pick(struct bytes *script, size_t bound);

/* Each appends one packet to `out`. A CONNECT also tells what the client has then agreed to. */
void script_connect(struct bytes *script, struct buf *out, enum mqtt_version *version,
                    size_t *max_packet_size);
void script_packet(struct bytes *script, struct buf *out, enum mqtt_version version);
