# One fast feed, read at three speeds. It runs as it stands, on loopback:
#
#     build/weir --config config/market-feed.yaml
#     mosquitto_sub -i screen-1 -t 'prices/#' -t 'trades/#' -v

listeners:
  - protocol: mqtt
    address: 127.0.0.1:1883
  - protocol: http
    address: 127.0.0.1:8083

policies:
  # A recorder needs every tick. It gets room for a long stall, and is disconnected rather than
  # left with a gap that it does not know of.
  - name: recorders
    match: {client_id: "recorder-*"}
    queue: {max_bytes: 512MiB, overflow: disconnect}

  # A trader's screen needs the newest price, and every trade ahead of any price.
  - name: screens
    match: {client_id: "screen-*"}
    throttle: {messages_per_second: 200}
    conflate: ["prices/#"]
    priority: ["trades/#"]

  # Anyone else sees each price once a second at most.
  - name: tickers
    throttle: {messages_per_second: 50, bytes_per_second: 20KiB}
    conflate:
      - {filter: "prices/#", interval: 1s}
    queue: {max_bytes: 4MiB}
