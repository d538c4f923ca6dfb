# Live charts in a browser, over wss://HOST:8443/mqtt. The site's login service signs a token for
# each visitor and for the collector. Put server.pem, server.key and issuer.pem beside this file,
# or make some to try it with:
#
#     config/make-trial-keys
#     build/weir --config config/browser-dashboard.yaml

listeners:
  - name: browsers
    protocol: http
    address: 0.0.0.0:8443
    tls: {cert: server.pem, key: server.key}
    allowed_origins: ["https://app.example.com"]
  - name: local
    protocol: mqtt
    address: 127.0.0.1:1883

tokens: {algorithm: ES256, key: issuer.pem, audience: weir}

roles:
  - name: viewer
    subscribe: ["metrics/#", "alerts/#"]
    deny_subscribe: ["metrics/internal/#"]
    max_connections: 8
  - name: collector
    publish: ["metrics/#", "alerts/#"]
  - name: operator
    subscribe: ["#"]
    admin: true

policies:
  # No chart needs more than four points a second, and no tab more than it can draw.
  - name: viewers
    match: {role: viewer}
    throttle: {buffer_interval: 100ms, buffer_size: 16KiB}
    conflate:
      - {filter: "metrics/#", interval: 250ms}
    priority: ["alerts/#"]
    queue: {max_bytes: 2MiB}
