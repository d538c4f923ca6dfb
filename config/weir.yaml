## Every setting of the broker. As it stands, this file changes nothing: each live line gives its
## default. To use a line that starts with a single "# ", remove those two characters.
##
## Check a file with `weir --config FILE --check`; apply it to a running broker with SIGHUP.
##
## - Put every topic filter in quotes: to YAML, a bare # starts a comment.
## - Durations have a unit (250ms, 5s, 24h). Sizes are bytes or have one (20KiB, 1MB).
## - "No limit" is the word unlimited. A limit of 0 is an error.
## - Relative paths start at this file's folder.
## - "${NAME}" in a value comes from the environment.

## An address beyond loopback needs access rules: see roles, below.
listeners:
  - protocol: mqtt
    address: 127.0.0.1:1883
  - protocol: http                    # the API, the dashboard, /metrics, and WebSocket at /mqtt
    address: 127.0.0.1:8083
#     allowed_hosts: [weir.example.com]               # other Host names, as from a proxy
#   - name: public                    # for policies to match; the address if left out
#     protocol: http
#     address: 0.0.0.0:8443
#     tls:
#       cert: server.pem
#       key: server.key
#       client_ca: clients.pem        # asks for client certificates
#     allowed_origins: ["https://app.example.com"]    # other sites whose pages may connect

data_dir: weir-data

limits:
  max_packet_size: 16MiB              # from a client
  max_queued_bytes: 1GiB              # memory for all queues; the largest overflow first
  max_stored_bytes: 16GiB             # backlogs of all persistent sessions
  max_keepalive: unlimited
  receive_maximum: 1024               # unacknowledged QoS 1 and 2 messages from one client
  max_connections: 1000000            # the limit on file descriptors may be lower
  handshake_timeout: 10s
  max_subscriptions: 100000           # for one client
  max_subscription_bytes: 64MiB       # for one client
  max_topic_depth: 128
  max_topic_aliases: 128              # for one client, each way
  max_retained_bytes: 1GiB
  max_table_bytes: 8GiB
  max_sort_bytes: 256MiB
  max_offline_sessions: 1000000
  max_overrides: 10000
  max_session_expiry: unlimited
  max_http_header_size: 32KiB
  max_incoming_bytes: 256MiB          # all HTTP bodies; and as much for input before CONNACK
  http_idle_timeout: 60s
  max_password_checks: 1024           # waiting at one time

log:
  level: info                         # debug, info, warning or error
  format: text                        # or json
  max_lines_per_second: 100           # at each level

## Shared objects that add throttlers.
# plugins: [../build/bytes_per_day.so]

## A client gets the first policy that matches. With none, it gets plain MQTT and the queue below.
# policies:
#   - name: phones
#     match:                          # globs, all of which must hold
#       role: phone
#       user: "*"
#       listener: public
#       client_id: "phone-*"
#     throttle:                       # set any of the first four; a message goes when all allow it
#       messages_per_second: 10       # may have a fraction
#       bytes_per_second: 20KiB
#       message_interval: 50ms        # the least time between two messages
#       buffer_interval: 1s           # at most buffer_size in each such interval
#       buffer_size: 16KiB
#       burst: 20ms                   # how much of a per-second rate may be saved up
#     conflate:                       # a waiting message is replaced by a newer one on its topic
#       - "prices/#"
#       - filter: "sensors/#"
#         interval: 5s                # and each topic sends at most once in this time
#     priority: ["trades/#"]          # these go ahead of the rest
#   - name: everyone-else
#     throttle: unthrottled
#     queue:
#       max_bytes: 64MiB
#       max_messages: unlimited
#       max_stored_bytes: 1GiB        # the QoS 1 and 2 backlog of a persistent session
#       max_in_flight: 1024           # if left out: 32 with conflation, else 1024
#       overflow: disconnect          # or drop_oldest, or drop_newest
#       high_mark: 80                 # percent of the nearest limit that raises an alarm
#       low_mark: 50                  # and that clears it

## With none of roles, users, tokens, anonymous and client_ca, anyone on loopback may do anything.
## With any of them, only what is granted is allowed.
# roles:
#   - name: phone
#     publish: ["devices/%c/#"]       # %c is the client id, %u the user
#     subscribe: ["prices/#", "sensors/#", "trades/#"]
#     deny_subscribe: ["prices/internal/#"]
#     admin: false                    # may use the operator's API
#     max_connections: unlimited      # for each user

# users:
#   - name: ada
#     role: phone
#     password_hash: "the output of weirctl hash-password"

## JSON Web Tokens: the claim sub is the user, and the claim role is the role.
# tokens:
#   algorithm: ES256
#   key: issuer.pem
#   issuer: https://login.example.com # unchecked if left out
#   audience: weir                    # unchecked if left out
#   cookie: weir_token

## The rights of a client that does not say who it is. If left out, such a client is refused.
# anonymous:
#   publish: []
#   subscribe: ["prices/#"]
#   deny_subscribe: ["prices/internal/#"]
#   admin: false
#   max_connections: unlimited

## Typed views of the topics below a prefix. See docs/tables.md.
# tables:
#   - name: orders
#     topic: orders                     # the name, if left out
#     columns: {status: STRING, amount: DECIMAL, placed: TIMESTAMP}
#     partitions: 16
#     history: {max_age: 24h, max_bytes: 1GiB}
#     source: shop                      # leave it out unless weir-source fills the table
