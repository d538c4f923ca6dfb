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
        "503": {$ref: "#/components/responses/NotDurable"}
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

  /v1/tables:
    get:
      operationId: listTables
      summary: Every table
      responses:
        "200":
          description: The tables, oldest first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Tables"}
        default: {$ref: "#/components/responses/Error"}

  /v1/tables/{table}:
    parameters: [$ref: "#/components/parameters/table"]
    get:
      operationId: showTable
      summary: A table's definition, size, watermark and source state
      responses:
        "200":
          description: The table. All that it says is on disk.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Table"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: defineTable
      summary: Create a table, or change its definition
      description: |
        The body is the whole definition. 409 `table_conflict` if stored rows, retained messages,
        another table's topics or another source stand in the way; 409 `table_in_config` for a
        change to a table that the config file defines.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TableDefinition"}
      responses:
        "200":
          description: The table, once it is on disk.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Table"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: dropTable
      summary: Drop a table with its rows and history
      responses:
        "200":
          description: The table as it was.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Table"}
        default: {$ref: "#/components/responses/Error"}

  /v1/tables/{table}/rows:
    parameters: [$ref: "#/components/parameters/table"]
    post:
      operationId: writeRows
      summary: Set and remove rows, all of them or none
      description: |
        Needs the right to publish to each row's topic, and not `admin`. A table that names a
        `source` instead takes writes only from an admin who gives that name (else 403
        `owned_by_source`). The body may be as large as `limits.max_packet_size`.
      parameters:
        - name: skip_unchanged
          in: query
          description: A row whose text equals the stored row's is no change, and publishes nothing.
          schema: {type: boolean, default: false}
        - {name: source, in: query, schema: {type: string}}
        - name: source_version
          in: query
          description: |
            The write is refused with 409 `source_conflict` unless this is the table's
            `source_version`. A body with a `source_state` needs it, and raises the version by one.
          schema: {type: integer}
      requestBody:
        content:
          application/x-ndjson:
            schema: {$ref: "#/components/schemas/RowLine"}
      responses:
        "200":
          description: The rows, and any source state, are on disk.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Written"}
        default: {$ref: "#/components/responses/Error"}

  /v1/tables/{table}/scan:
    parameters: [$ref: "#/components/parameters/table"]
    post:
      operationId: scanTable
      summary: One page of the rows that match
      description: Gives the rows whose topics the caller may subscribe to, and needs no `admin`.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Scan"}
      responses:
        "200":
          description: The page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ScanPage"}
        default: {$ref: "#/components/responses/Error"}

  /v1/tables/{table}/changes:
    parameters: [$ref: "#/components/parameters/table"]
    post:
      operationId: readChanges
      summary: The next page of the change log
      description: |
        Gives the rows whose topics the caller may subscribe to, and needs no `admin`. A watermark
        may be refused with 410 `watermark_too_old`, 409 `watermark_of_another_table`, 400
        `watermark_in_future` or 400 `bad_watermark`.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Changes"}
      responses:
        "200":
          description: The page, which is empty if `long_poll` ran out.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ChangePage"}
        default: {$ref: "#/components/responses/Error"}

  /v1/query:
    post:
      operationId: query
      summary: Run a pull or push query, and stream its answer as JSON lines
      description: |
        Gives the rows whose topics the caller may subscribe to, and needs no `admin`. An error in
        the SQL is 400 `bad_sql` or 404 `no_such_table`, with its `position`.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Query"}
      responses:
        "200":
          description: The lines. A space may come before one, as a heartbeat.
          content:
            application/x-ndjson:
              schema: {$ref: "#/components/schemas/QueryLine"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: queryEvents
      summary: The same as Server-Sent Events
      parameters:
        - {name: sql, in: query, required: true, schema: {type: string}}
        - {name: policy, in: query, description: As JSON., schema: {type: string}}
        - {name: Last-Event-ID, in: header, schema: {type: string}}
      responses:
        "200":
          description: Each event's data is one line of the answer.
          content:
            text/event-stream: {}
        "204":
          description: The query that `Last-Event-ID` comes from has ended.
        default: {$ref: "#/components/responses/Error"}

  /v1/queries:
    get:
      operationId: listQueries
      summary: The push queries that are running
      responses:
        "200":
          description: The queries, oldest first. Each is also a client with that id.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PushQueries"}
        default: {$ref: "#/components/responses/Error"}

  /v1/queries/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    delete:
      operationId: completeQuery
      summary: End a push query's answer as complete
      responses:
        "200":
          description: The query as it was.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PushQuery"}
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
    table: {name: table, in: path, required: true, schema: {type: string}}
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
            position: {type: integer, description: "Of an error in SQL, in characters from 1."}
            line: {type: integer, description: "Of the row for which a write was refused, from 1."}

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
            anonymous_bytes: {type: integer, description: The same without mapped files such as the store.}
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

    TableDefinition:
      properties:
        name: {type: string}
        topic: {type: string, description: "The prefix of its rows' topics; by default, its name."}
        columns:
          type: object
          additionalProperties: {enum: [BOOLEAN, BIGINT, DOUBLE, DECIMAL, STRING, TIMESTAMP, JSON]}
        partitions: {type: integer, minimum: 1, maximum: 4096, default: 16}
        history:
          properties:
            max_age: {type: string, default: 24h}
            max_bytes: {type: [string, integer], default: 1GiB}
        source:
          type: [string, "null"]
          description: The source that owns it. Adding or removing one clears `source_state`.
    Table:
      allOf:
        - $ref: "#/components/schemas/TableDefinition"
        - properties:
            in_config: {type: boolean}
            rows: {type: integer}
            row_bytes: {type: integer}
            changes: {type: integer, description: How many there have ever been.}
            watermark: {type: string}
            oldest_watermark: {type: string, description: The earliest that `changes` accepts.}
            source_version: {type: integer, description: 0 in a new table.}
            source_state: {description: "What its source last stored, or null."}
    Tables:
      properties:
        tables: {type: array, items: {$ref: "#/components/schemas/Table"}}
    RowLine:
      oneOf:
        - required: [key, row]
          properties:
            key: {type: string, description: "The end of a topic: not empty, and no + or #."}
            row: {type: [object, "null"], description: Null removes the row.}
        - required: [source_state]
          properties:
            source_state:
              description: Any JSON of up to 64KiB, committed with the rows. At most one such line.
    Written:
      properties:
        watermark: {type: string}
        changed: {type: integer, description: Lines that set or removed a row.}
        source_version: {type: integer, description: For a table that a source owns.}
    Selection:
      properties:
        where: {type: string}
        columns:
          type: array
          items: {type: string}
          description: By default the whole payload, declared or not.
    Scan:
      allOf:
        - $ref: "#/components/schemas/Selection"
        - properties:
            partitions: {type: array, items: {type: integer}}
            fetch_size: {type: [integer, string], default: 1000}
            cursor: {type: [string, "null"]}
            executor: {enum: [caller_runs, parallel], default: caller_runs}
    ScanPage:
      properties:
        rows:
          type: array
          items:
            properties:
              key: {type: string}
              row: {type: object}
        cursor: {type: [string, "null"]}
        watermark: {type: string, description: Of the start of the scan's first page.}
    Changes:
      allOf:
        - $ref: "#/components/schemas/Selection"
        - properties:
            watermark: {type: string}
            since: {type: string, format: date-time}
            event_types: {type: array, items: {enum: [created, updated, removed]}}
            page_size: {type: [integer, string], default: 1000}
            long_poll: {type: string, default: 10s}
    ChangePage:
      properties:
        events:
          type: array
          items:
            properties:
              type: {enum: [created, updated, removed]}
              key: {type: string}
              entry: {type: [object, "null"]}
              old_entry: {type: [object, "null"]}
              watermark: {type: string}
        watermark: {type: string}
    Query:
      required: [sql]
      properties:
        sql: {type: string}
        policy:
          properties:
            throttle: {$ref: "#/components/schemas/Throttle"}
            conflate:
              oneOf: [type: boolean, $ref: "#/components/schemas/Conflate"]
    QueryLine:
      description: Each line has the keys of one kind; docs/queries.md gives their order.
      properties:
        query_id: {type: [string, "null"]}
        column_names: {type: array, items: {type: string}}
        column_types: {type: array, items: {type: string}}
        key: {type: [string, "null"]}
        row: {type: [array, "null"]}
        reset: {const: true}
        snapshot_end: {const: true}
        dropped: {type: integer}
        complete: {const: true}
        error: {type: object}
    PushQuery:
      properties:
        id: {type: string}
        sql: {type: string}
        table: {type: string}
        user: {type: [string, "null"]}
        in_snapshot: {type: boolean}
        sent: {type: integer}
        age_ms: {type: integer}
    PushQueries:
      properties:
        queries: {type: array, items: {$ref: "#/components/schemas/PushQuery"}}
