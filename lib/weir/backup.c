#include "weir/client.h"
#include "weir/error.h"

enum weir_status weir_backup(struct weir_client *client, weir_sink *sink, void *context,
                             struct weir_error *error)
{
    struct channel *channel = &client->channel;
    enum weir_status status = client_begin(client, error);
    if (status != WEIR_OK)
        return status;
    for (channel_start(channel, &(struct weir_request){.path = "/v1/backup"});;
         channel_pump(channel)) {
        if (channel_http_status(channel) == 200 && channel->received.len) {
            if (!sink(context, channel->received.data, channel->received.len)) {
                channel_stop(channel);
                return error_set(error, WEIR_CANCELLED, "cancelled");
            }
            channel->received.len = 0;
        }
        if (channel->state != CHANNEL_RUNNING)
            return channel_finish(channel, NEVER, error);
        if ((status = channel_check(channel, NEVER, error)) != WEIR_OK)
            return status;
        channel_wait(channel, NEVER);
    }
}
