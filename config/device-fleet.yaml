# Devices on metered mobile links. The name in a device's certificate is its user, so it reaches
# only its own topics. Put server.pem, server.key and devices-ca.pem beside this file, or make some
# to try it with:
#
#     config/make-trial-keys
#     build/weir --config config/device-fleet.yaml
#     mosquitto_sub -p 8883 --cafile config/server.pem -t 'settings/meter-0001/#' \
#         --cert config/meter-0001.pem --key config/meter-0001.key

listeners:
  - name: field
    protocol: mqtt
    address: 0.0.0.0:8883
    tls: {cert: server.pem, key: server.key, client_ca: devices-ca.pem}

plugins: [../build/bytes_per_day.so]

limits:
  max_packet_size: 256KiB
  max_session_expiry: 30d

policies:
  - name: devices
    match: {role: device}
    throttle:
      bytes_per_second: 2KiB
      burst: 5s
      bytes_per_day: 5MB
    # A device that was away needs its newest settings, not each step on the way to them.
    conflate: ["settings/#"]
    priority: ["commands/#"]
    queue: {max_bytes: 1MiB, max_stored_bytes: 16MiB, max_in_flight: 4}

roles:
  - name: device
    publish: ["telemetry/%u/#"]
    subscribe: ["commands/%u/#", "settings/%u/#"]
    max_connections: 2
  - name: backend
    publish: ["commands/#", "settings/#"]
    subscribe: ["telemetry/#"]

users:
  - {name: fleet-manager, role: backend}
  - {name: meter-0001, role: device}
  - {name: meter-0002, role: device}
