#pragma once

#include "weir/channel.h"

#define TABLE_PATH "/v1/tables/"

struct weir_client {
    struct weir_client_options options; /* never changed, so other threads may read them */
    struct channel channel;
    struct buf watermark; /* of the last write */
};

/* Empties the channel's body for a new call, unless a write is under way. */
enum weir_status client_begin(struct weir_client *client, struct weir_error *error);
/* Waits for the object that answers the call. */
enum weir_status client_finish(struct weir_client *client, struct weir_value *answer,
                               struct weir_error *error);
/* Refuses a name that would make a different path. */
enum weir_status client_check_table(const char *table, struct weir_error *error);
