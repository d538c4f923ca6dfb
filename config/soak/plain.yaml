# Plain MQTT over TCP, for any broker. See docs/soak.md for each key.
duration: 60s

publishers:
  - name: sensors
    count: 20
    topics: 200
    skew: 1                     # a few topics are much busier than the rest
    messages_per_second: 50     # from each publisher
    retain: true
  - name: orders
    count: 2
    topics: 20
    qos: 1
    messages_per_second: 50
    burst: 10
    size: 200
    max_size: 2KiB
  - name: payments
    qos: 2
    messages_per_second: 20

subscribers:
  - name: archives
    count: 5
    from: sensors
  - name: displays
    count: 300
    from: sensors
    topics: 4
    mqtt: 3.1.1
    reconnect: {every: 20s, lasts: 1s, together: true}
  - name: depots
    count: 50
    from: orders
    topics: 2
    qos: 1
    persistent: true
    reconnect: {every: 10s, lasts: 2s}
  - name: ledgers
    count: 10
    from: payments
    qos: 2
    persistent: true
    stall: {every: 10s, lasts: 2s}
    reconnect: {every: 15s, lasts: 1s}
  - name: modems
    count: 2
    from: sensors
    read_bytes_per_second: 20KiB
    may_lose: true              # a broker has to drop, disconnect or hoard for these
    may_be_disconnected: true
