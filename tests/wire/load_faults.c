/* weir-load against a broker that makes one mistake. The test itself is that broker. */
#include "mqtt/decode.h"
#include "tests/support/process.h"

#include <criterion/criterion.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

enum fault { NO_FAULT, DROP, REPEAT, SWAP, DAMAGE };
enum { PUBLISHER, SUBSCRIBER, CLIENTS }; /* in the order in which they connect */

struct relay {
    enum fault fault;
    unsigned fault_at, seen;
    struct bytes held;
    struct pollfd clients[CLIENTS];
    struct buf in[CLIENTS];
};

static void tell(struct relay *relay, int client, struct bytes bytes)
{
    send(relay->clients[client].fd, bytes.data, bytes.len, MSG_NOSIGNAL);
}

static void forward(struct relay *relay, struct bytes message)
{
    enum fault fault = relay->seen++ == relay->fault_at ? relay->fault : NO_FAULT;
    char *copy = scratch_copy(message);
    copy[message.len - 1] ^= fault == DAMAGE;
    message = bytes_of(copy, message.len);
    if (fault != DROP && fault != SWAP)
        tell(relay, SUBSCRIBER, message);
    tell(relay, SUBSCRIBER, fault == REPEAT ? message : relay->held);
    relay->held = fault == SWAP ? message : BYTES("");
}

/* Returns false once the client has gone. */
static bool serve(struct relay *relay, int client)
{
    struct buf *in = &relay->in[client];
    ssize_t got = read(relay->clients[client].fd, buf_reserve(in, 4096), 4096);
    in->len += got > 0 ? (size_t)got : 0;
    struct mqtt_decoder decoder = {.version = MQTT_V311, .max_bytes = 4096};
    struct mqtt_packet packet;
    for (size_t size; mqtt_decode(&decoder, buf_bytes(in), &packet, &size) == DECODE_OK;
         buf_consume(in, size)) {
        static const char *const answers[MQTT_AUTH + 1] = {[MQTT_CONNECT] = "20 02 0000",
                                                           [MQTT_SUBSCRIBE] = "90 03 0001 00",
                                                           [MQTT_PINGREQ] = "d0 00"};
        if (packet.type == MQTT_PUBLISH)
            forward(relay, bytes_of(in->data, size));
        else if (answers[packet.type])
            tell(relay, client, hex(answers[packet.type]));
    }
    return got > 0;
}

static void serve_until_one_leaves(struct relay *relay, int listener)
{
    for (int count = 0;;) {
        if (count < CLIENTS)
            relay->clients[count] = (struct pollfd){listener, .events = POLLIN};
        cr_assert_gt(poll(relay->clients, min_u64(count + 1, CLIENTS), PATIENCE / MILLISECOND), 0);
        for (int i = 0; i < count; i++)
            if (relay->clients[i].revents && !serve(relay, i))
                return;
        if (count < CLIENTS && relay->clients[count].revents)
            relay->clients[count++].fd = accept(listener, NULL, NULL);
    }
}

/* The warm-up sends message 0 alone, and then 1 to 4 together. */
static struct process *run_with(enum fault fault, unsigned at, const char *timeout)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(!bind(listener, (struct sockaddr *)&address, sizeof address) &&
              !listen(listener, 2) &&
              !getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
    const char *url = textf("mqtt://127.0.0.1:%d", ntohs(address.sin_port));
    const char *seconds = fault == NO_FAULT ? "0.1" : "30";
    struct process *load =
        process_start(WORDS(program("weir-load"), "bench", "pipe", "--url", url, "--messages=8",
                            "--seconds", seconds, "--timeout", timeout));

    struct relay relay = {.fault = fault, .fault_at = at};
    serve_until_one_leaves(&relay, listener);
    for (int i = 0; i < CLIENTS; i++)
        buf_fini(&relay.in[i]);
    return process_wait(load);
}

static void expect_failure(struct process *load, const char *message)
{
    expect_status(load, 1);
    expect_contains(load->err, message);
    cr_assert_str_empty(load->out, "a failed run gives no figures");
}

Test(load_faults, a_faultless_relay_passes)
{
    expect_status(run_with(NO_FAULT, 0, "30"), 0);
}

Test(load_faults, a_lost_message_fails_the_run)
{
    expect_failure(run_with(DROP, 2, "30"), "message 3 came before an earlier one");
}

Test(load_faults, a_lost_last_message_fails_the_run)
{
    expect_failure(run_with(DROP, 4, "2"), "got 4 of its 5 messages");
}

Test(load_faults, a_repeated_message_fails_the_run)
{
    expect_failure(run_with(REPEAT, 2, "30"), "message 2 came twice");
}

Test(load_faults, swapped_messages_fail_the_run)
{
    expect_failure(run_with(SWAP, 1, "30"), "message 2 came before an earlier one");
}

Test(load_faults, a_damaged_message_fails_the_run)
{
    expect_failure(run_with(DAMAGE, 2, "30"), "is damaged");
}
