# A minute of every kind of client, with reloads, retuning, a table and reconnect storms.
# It needs Weir: `make soak` starts one. See docs/soak.md for each key.
duration: 60s
reload_every: 3s
retune_every: 50ms

publishers:
  - {name: prices, count: 4, topics: 200, skew: 1, messages_per_second: 500, retain: true}
  - {name: orders, count: 4, topics: 40, qos: 1, messages_per_second: 50, burst: 10,
     size: 100, max_size: 600, mqtt: 3.1.1, transport: mqtts}
  - {name: payments, count: 2, topics: 10, qos: 2, messages_per_second: 20, transport: ws}
  - {name: stock, count: 2, topics: 50, qos: 1, messages_per_second: 100, table: true}
  - {name: images, topics: 4, messages_per_second: 4, size: 16KiB, max_size: 128KiB}

subscribers:
  - {name: desks, count: 5, from: prices}
  - {name: tickers, count: 200, from: prices, topics: 2, mqtt: 3.1.1, transport: ws,
     reconnect: {every: 10s, lasts: 500ms}}
  - name: phones
    count: 200
    from: prices
    topics: 20
    transport: wss
    policy: {throttle: {messages_per_second: 10}, conflate: true}
    reconnect: {every: 15s, lasts: 1s, together: true}
  - name: radios
    count: 50
    from: prices
    topics: 10
    mqtt: 3.1.1
    policy: {throttle: {bytes_per_second: 2KiB, message_interval: 20ms}, conflate: true}
    retune: [{throttle: {messages_per_second: 2}}, {conflate: true, interval: 1s}]
  - name: boards
    count: 50
    from: stock
    qos: 1
    persistent: true
    policy: {throttle: {buffer_interval: 100ms, buffer_size: 1KiB}, conflate: true, interval: 2s}
    reconnect: {every: 8s, lasts: 2s}
  - name: depots
    count: 100
    from: orders
    topics: 4
    qos: 1
    persistent: true
    transport: mqtts
    reconnect: {every: 10s, lasts: 2s, together: true}
    retune: [{throttle: {messages_per_second: 15}}, {throttle: {bytes_per_second: 10KiB}}]
  - name: shops
    count: 30
    from: stock
    topics: 5
    qos: 1
    persistent: true
    reconnect: {every: 5s, lasts: 1s}
    retune: [{throttle: {messages_per_second: 5}, conflate: true}, {throttle: {messages_per_second: 10}}]
  - {name: ledgers, count: 20, from: payments, qos: 2, persistent: true, mqtt: 3.1.1,
     reconnect: {every: 4s, lasts: 500ms}, stall: {every: 3s, lasts: 1s}}
  - {name: laptops, count: 5, from: orders, qos: 1, stall: {every: 10s, lasts: 5s}}
  - {name: modems, count: 5, from: images, transport: mqtts, read_bytes_per_second: 100KiB,
     policy: {conflate: true}}
