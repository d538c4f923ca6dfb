listeners:
  - {name: public, protocol: http, address: "[::]:8443", tls: {cert: a, key: b, client_ca: c}}
  - {address: "localhost:0"}
roles: [{name: phone, publish: ["d/%c/#"], subscribe: "#", admin: yes, max_connections: 5}]
users: [{name: ada, role: phone, password_hash: "$${x}"}]
tokens: {algorithm: ES256, key: "${HOME}/issuer.pem"}
anonymous: {}
plugins: [a.so]
limits: {max_keepalive: 1.5m, max_packet_size: unlimited}
log: {level: debug}
