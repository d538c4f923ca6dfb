---
policies:
  - &first
    name: phones # remark
    match: {client_id: "phone-*"}
    throttle: {messages_per_second: 0.5, bytes_per_second: 20KiB, burst: 1s}
    conflate: ["prices/#", {filter: "sensors/+", interval: 5s}]
    queue: {max_messages: 1_000, overflow: drop_oldest}
  - <<: *first
    name: rest
    priority:
      - trades/#
