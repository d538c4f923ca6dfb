openapi: 3.1.0
info:
  title: Weir
  version: "1"
  description: |
    JSON in and out. Every call needs a role with `admin`, unless it says otherwise. An unknown key
    in a query or a body is refused with a 400 that names it, and changes nothing. A client id in a
    path is percent-encoded, slashes included.
servers:
  - url: http://127.0.0.1:8083
security: [{}, {password: []}, {token: []}, {cookie: []}]

paths:
  /v1/clients:
    get:
      operationId: listClients
      summary: One page of the clients, with persistent sessions that are offline
      parameters:
        - name: sort
          in: query
          schema:
            enum: [id, oldest_ms, queued, queued_bytes, matched, sent, sent_bytes, conflated,
                   expired, dropped]
            default: oldest_ms
        - name: order
          in: query
          description: By default `asc` for `id`, and `desc` for the rest. Ties go by id.
          schema: {enum: [asc, desc]}
        - name: search
          in: query
          description: Text that the id or the user contains, in any letter case.
          schema: {type: string}
        - {name: policy, in: query, schema: {type: string}}
        - {name: connected, in: query, schema: {type: boolean}}
        - {name: waiting_on, in: query, schema: {enum: [throttle, interval, acks, disk, socket]}}
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: The page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ClientPage"}
        default: {$ref: "#/components/responses/Error"}

  /v1/clients/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: showClient
      summary: One client in full
      responses:
        "200":
          description: The client.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Client"
                  - $ref: "#/components/schemas/ClientDetails"
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: disconnectClient
      summary: Disconnect a client, with reason 0x98
      parameters:
        - name: end_session
          in: query
          description: Also end a persistent session, and discard its backlog.
          schema: {type: boolean, default: false}
      responses:
        "200":
          description: What was done.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Disconnection"}
        default: {$ref: "#/components/responses/Error"}

  /v1/clients/{id}/policy:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: showOverride
      summary: The override of a client id, which is null if it has none
      responses:
        "200": {$ref: "#/components/responses/Override"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: setOverride
      summary: Override parts of one client's policy, at once
      description: |
        The body replaces any earlier override. Each of its keys replaces that whole key of the
        policy. The id need not be connected.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Patch"}
            example: {throttle: {messages_per_second: 10}}
      responses:
        "200": {$ref: "#/components/responses/Override"}
        "503": {$ref: "#/components/responses/NotDurable"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: removeOverride
      summary: Return a client to its policy
      responses:
        "200": {$ref: "#/components/responses/Override"}
        "503": {$ref: "#/components/responses/NotDurable"}
        default: {$ref: "#/components/responses/Error"}

  /v1/overrides:
    get:
      operationId: listOverrides
      summary: One page of the overrides, oldest first
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: The page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OverridePage"}
        default: {$ref: "#/components/responses/Error"}

  /v1/policies:
    get:
      operationId: listPolicies
      summary: The policies in force, in the order in which they are tried
      responses:
        "200":
          description: The policies.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Policies"}
        default: {$ref: "#/components/responses/Error"}

  /v1/explain:
    get:
      operationId: explainPolicy
      summary: Which policy a client would get, and why
      description: |
        If `client_id` names a session, whatever is left out is taken from that session. A user's
        role is taken from the config, and the listener is otherwise the first MQTT listener.
      parameters:
        - {name: client_id, in: query, schema: {type: string}}
        - {name: user, in: query, schema: {type: string}}
        - {name: role, in: query, schema: {type: string}}
        - {name: listener, in: query, schema: {type: string}}
      responses:
        "200":
          description: The explanation.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Explanation"}
        default: {$ref: "#/components/responses/Error"}

  /v1/reload:
    post:
      operationId: reload
      summary: Read the config file again, and put all of it in force or none
      description: The errors are 422 `bad_config` and 409 `needs_restart`.
      responses:
        "200":
          description: The file is in force.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Reloaded"}
        default: {$ref: "#/components/responses/Error"}

  /v1/publish/{topic}:
    post:
      operationId: publish
      summary: Publish the body
      description: Needs the right to publish to the topic, and not `admin`.
      parameters:
        - name: topic
          in: path
          required: true
          description: The rest of the path. Its slashes need no encoding.
          schema: {type: string}
        - {name: qos, in: query, schema: {enum: [0, 1, 2], default: 0}}
        - {name: retain, in: query, schema: {type: boolean, default: false}}
      requestBody:
        content:
          "*/*": {}
      responses:
        "200":
          description: |
            The message is in every queue that is due it. With a `qos` above 0 it is also on disk,
            if it is retained or a persistent session is due it.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Published"}
        "503": {$ref: "#/components/responses/NotDurable"}
        default: {$ref: "#/components/responses/Error"}

  /v1/backup:
    get:
      operationId: backup
      summary: A consistent copy of the store
      description: One is taken at a time; a second gets 409 `backup_running`.
      responses:
        "200":
          description: The copy. Its last 32 bytes are the SHA-256 of all before them.
          content:
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Error"}

  /v1/stats:
    get:
      operationId: stats
      summary: Totals since the start, for the broker and for each policy
      description: For a rate, divide the change in a counter by the change in `uptime_ms`.
      responses:
        "200":
          description: The totals.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Stats"
                  - $ref: "#/components/schemas/Totals"
        default: {$ref: "#/components/responses/Error"}

  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics
      responses:
        "200":
          description: The text format, version 0.0.4.
          content:
            text/plain: {}
        default: {$ref: "#/components/responses/Error"}

  /healthz:
    get:
      operationId: health
      summary: Whether the broker is serving
      security: []
      responses:
        "200":
          description: It is.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Health"}
        "503":
          description: The store cannot write, or a commit has taken more than 5 s.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Health"
                  - $ref: "#/components/schemas/Error"
        default: {$ref: "#/components/responses/Error"}

  /:
    get:
      operationId: dashboard
      summary: The dashboard
      security: []
      responses:
        "200":
          description: Its page.
          content:
            text/html: {}
        default: {$ref: "#/components/responses/Error"}

  /dashboard/{file}:
    get:
      operationId: dashboardFile
      summary: A script, style sheet or image of the dashboard
      security: []
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}, example: app.js}
      responses:
        "200":
          description: The file.
          content:
            "*/*": {}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    password: {type: http, scheme: basic}
    token: {type: http, scheme: bearer, bearerFormat: JWT}
    cookie: {type: apiKey, in: cookie, name: weir_token}

  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}

  responses:
    Error:
      description: The call changed nothing.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    NotDurable:
      description: |
        With the code `not_durable`: the call took effect, but the store then failed, so a restart
        may undo it. A call that meets a failed store gets 507 `store_failed` and changes nothing.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Override:
      description: The override that is now in force.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Override"}

  schemas:
    Error:
      properties:
        error:
          properties:
            code: {type: string, examples: [bad_request, not_found, bad_policy]}
            message: {type: string}

    Throttle:
      description: As in the config file. Sizes and durations are text with a unit, such as `20KiB`.
      oneOf:
        - const: unthrottled
        - type: object
          description: A plug-in's throttler is one more key.
          properties:
            messages_per_second: {type: number}
            bytes_per_second: {type: [string, integer]}
            message_interval: {type: string}
            buffer_interval: {type: string}
            buffer_size: {type: [string, integer]}
            burst: {type: string}
    Conflate:
      type: array
      items:
        oneOf:
          - type: string
          - properties:
              filter: {type: string}
              interval: {type: string}
    Queue:
      properties:
        max_bytes: {type: [string, integer]}
        max_messages: {type: [string, integer]}
        max_stored_bytes: {type: [string, integer]}
        max_in_flight: {type: [string, integer]}
        overflow: {enum: [disconnect, drop_oldest, drop_newest]}
        high_mark: {type: integer}
        low_mark: {type: integer}
    Patch:
      type: [object, "null"]
      properties:
        throttle: {$ref: "#/components/schemas/Throttle"}
        conflate: {$ref: "#/components/schemas/Conflate"}
        queue: {$ref: "#/components/schemas/Queue"}
    Policy:
      properties:
        name: {type: string}
        match:
          properties:
            role: {type: string}
            user: {type: string}
            listener: {type: string}
            client_id: {type: string}
        throttle: {$ref: "#/components/schemas/Throttle"}
        conflate: {$ref: "#/components/schemas/Conflate"}
        priority: {type: array, items: {type: string}}
        queue: {$ref: "#/components/schemas/Queue"}
    Policies:
      properties:
        policies: {type: array, items: {$ref: "#/components/schemas/Policy"}}
        default: {$ref: "#/components/schemas/Policy", description: For a client that none matches.}

    Client:
      description: Always, matched = sent + conflated + expired + dropped + queued.
      properties:
        id: {type: string}
        connected: {type: boolean}
        user: {type: [string, "null"]}
        policy: {type: string}
        overridden: {type: boolean}
        throttle: {$ref: "#/components/schemas/Throttle", description: The override's or the policy's.}
        waiting_on: {enum: [throttle, interval, acks, disk, socket, null]}
        queued: {type: integer}
        queued_bytes: {type: integer}
        oldest_ms: {type: integer, description: "The lag: how long the oldest message has waited."}
        in_flight: {type: integer, description: Sent and not yet acknowledged.}
        matched: {type: integer}
        sent: {type: integer}
        conflated: {type: integer}
        expired: {type: integer}
        dropped: {type: integer}
        sent_bytes: {type: integer, description: "Encoded messages, as a byte throttle counts them."}
    ClientDetails:
      properties:
        role: {type: [string, "null"]}
        listener: {type: [string, "null"]}
        address: {type: [string, "null"], description: The peer's host and port.}
        persistent: {type: boolean}
        max_in_flight: {type: [integer, "null"]}
        conflate: {$ref: "#/components/schemas/Conflate"}
        priority: {type: array, items: {type: string}}
        queue: {$ref: "#/components/schemas/Queue"}
        override: {$ref: "#/components/schemas/Patch", description: The operator's.}
        requested: {$ref: "#/components/schemas/Patch", description: "The client's own, stacked on top."}
        subscription_count: {type: integer}
        subscriptions:
          type: array
          maxItems: 1000
          items:
            properties:
              filter: {type: string}
              qos: {type: integer}
    ClientPage:
      properties:
        clients: {type: array, items: {$ref: "#/components/schemas/Client"}}
        total: {type: integer, description: How many pass the filters.}
        offset: {type: integer}
        limit: {type: integer}
    Disconnection:
      properties:
        id: {type: string}
        was_connected: {type: boolean}
        session_ended: {type: boolean}

    Override:
      properties:
        id: {type: string}
        connected: {type: boolean}
        override: {$ref: "#/components/schemas/Patch"}
    OverridePage:
      properties:
        overrides: {type: array, items: {$ref: "#/components/schemas/Override"}}
        total: {type: integer}
        offset: {type: integer}
        limit: {type: integer}

    Explanation:
      properties:
        client_id: {type: [string, "null"]}
        user: {type: [string, "null"]}
        role: {type: [string, "null"]}
        listener: {type: [string, "null"]}
        skipped:
          description: Each earlier policy, with the first key of its `match` that does not hold.
          type: array
          items:
            properties:
              policy: {type: string}
              key: {enum: [role, user, listener, client_id]}
              pattern: {type: string}
              value: {type: [string, "null"]}
        policy: {$ref: "#/components/schemas/Policy"}
        override: {$ref: "#/components/schemas/Patch"}

    Totals:
      properties:
        connected: {type: integer}
        offline: {type: integer, description: Persistent sessions with no connection.}
        waiting:
          description: How many clients wait on each thing.
          properties:
            throttle: {type: integer}
            interval: {type: integer}
            acks: {type: integer}
            disk: {type: integer}
            socket: {type: integer}
        above_high_mark: {type: integer, description: Queues whose alarm is raised.}
        queued: {type: integer}
        oldest_ms: {type: integer, description: The greatest lag of a connected client.}
        matched: {type: integer}
        sent: {type: integer}
        conflated: {type: integer}
        expired: {type: integer}
        dropped: {type: integer}
    Stats:
      properties:
        version: {type: string}
        uptime_ms: {type: integer}
        received: {type: integer, description: Messages taken from publishers.}
        refused: {type: integer}
        bytes_in: {type: integer, description: "On all sockets, as is `bytes_out`."}
        bytes_out: {type: integer}
        retained: {type: integer}
        memory:
          properties:
            queued_bytes: {type: integer, description: Each message counted once.}
            max_queued_bytes: {type: [integer, "null"]}
            retained_bytes: {type: integer}
            resident_bytes: {type: integer}
        policies:
          description: In order, and `default` last.
          type: array
          items:
            allOf:
              - properties:
                  name: {type: string}
              - $ref: "#/components/schemas/Totals"

    Reloaded:
      properties:
        path: {type: [string, "null"], description: Null if the broker runs with no file.}
    Published:
      properties:
        topic: {type: string}
        qos: {type: integer}
        retain: {type: boolean}
    Health:
      properties:
        status: {enum: [ok, store_failed, store_stalled]}
        store:
          properties:
            fault: {type: [string, "null"], description: Why it cannot write.}
            waiting_ms: {type: integer, description: How long the current commit has taken.}
            file_bytes: {type: integer}
            backlog_bytes: {type: integer, description: Each message is counted once.}
