# Half an hour of 15,000 clients of Weir, with reloads, retuning, a table and reconnect storms.
# The hard limit on open files (ulimit -Hn) must be above 15,100. See docs/soak.md for each key.
duration: 30m
reload_every: 10s
retune_every: 20ms

publishers:
  - {name: prices, count: 10, topics: 5000, skew: 0.5, messages_per_second: 500, retain: true}
  - {name: orders, count: 50, topics: 2000, qos: 1, messages_per_second: 10, burst: 5,
     size: 100, max_size: 1KiB, transport: mqtts}
  - {name: payments, count: 10, topics: 500, qos: 2, messages_per_second: 10, mqtt: 3.1.1}
  - {name: stock, count: 5, topics: 1000, qos: 1, messages_per_second: 100, table: true}

subscribers:
  - {name: desks, count: 5, from: prices}
  - {name: laptops, count: 20, from: orders, qos: 1, stall: {every: 20s, lasts: 10s}}
  - {name: tickers, count: 5000, from: prices, topics: 1, mqtt: 3.1.1,
     reconnect: {every: 60s, lasts: 1s}}
  - name: phones
    count: 4000
    from: prices
    topics: 10
    transport: ws
    policy: {throttle: {messages_per_second: 1}, conflate: true}
    reconnect: {every: 20s, lasts: 1s, together: true}
  - name: kiosks
    count: 1000
    from: prices
    topics: 5
    transport: wss
    policy: {conflate: true, interval: 5s}
    retune: [{throttle: {bytes_per_second: 100}}, {throttle: {message_interval: 2s}}]
  - name: depots
    count: 3000
    from: orders
    topics: 1
    qos: 1
    persistent: true
    reconnect: {every: 15s, lasts: 3s, together: true}
    retune: [{throttle: {messages_per_second: 1}}]
  - name: shops
    count: 1400
    from: stock
    topics: 3
    qos: 1
    persistent: true
    policy: {throttle: {messages_per_second: 1}, conflate: true}
    reconnect: {every: 30s, lasts: 5s}
  - {name: ledgers, count: 500, from: payments, topics: 2, qos: 2, persistent: true,
     transport: mqtts, reconnect: {every: 20s, lasts: 2s}}
