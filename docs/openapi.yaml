openapi: 3.1.0
info:
  title: outboxd
  version: 0.1.0
  description: |
    Both listeners of an agent. Operations tagged `ingest` are on the ingest listener, those tagged `health` on both,
    and the rest on the admin listener. The admin API refuses parameters and members that it does not know.
servers:
  - { url: "http://127.0.0.1:3001", description: The admin listener }
security:
  - adminToken: []
tags:
  - { name: ingest, description: Producers send messages }
  - { name: health, description: Probes }
  - { name: status, description: How the agent is doing }
  - { name: messages, description: Waiting messages and dead letters }
  - { name: sinks, description: Steering delivery }
  - { name: workers, description: Pull sinks }
  - { name: agent, description: The agent and its store }

paths:
  /ingest:
    post:
      operationId: ingest
      tags: [ingest]
      summary: Store messages on the topic `default`, or on the one that a CloudEvent names
      servers:
        - { url: "http://127.0.0.1:3000", description: The ingest listener }
      security: [{}, { ingestToken: [] }, { ingestPassword: [] }]
      parameters:
        - { $ref: "#/components/parameters/split" }
        - { $ref: "#/components/parameters/encoding" }
        - { $ref: "#/components/parameters/idempotencyKey" }
        - { $ref: "#/components/parameters/priority" }
        - { $ref: "#/components/parameters/orderingKey" }
        - { $ref: "#/components/parameters/maxAge" }
        - { $ref: "#/components/parameters/maxAttempts" }
      requestBody: { $ref: "#/components/requestBodies/Messages" }
      responses:
        "202": { $ref: "#/components/responses/Stored" }
        default: { $ref: "#/components/responses/Refusal" }
  /ingest/{topic}:
    post:
      operationId: ingestOnTopic
      tags: [ingest]
      summary: Store messages on a topic
      servers:
        - { url: "http://127.0.0.1:3000", description: The ingest listener }
      security: [{}, { ingestToken: [] }, { ingestPassword: [] }]
      parameters:
        - { $ref: "#/components/parameters/topicInPath" }
        - { $ref: "#/components/parameters/split" }
        - { $ref: "#/components/parameters/encoding" }
        - { $ref: "#/components/parameters/idempotencyKey" }
        - { $ref: "#/components/parameters/priority" }
        - { $ref: "#/components/parameters/orderingKey" }
        - { $ref: "#/components/parameters/maxAge" }
        - { $ref: "#/components/parameters/maxAttempts" }
      requestBody: { $ref: "#/components/requestBodies/Messages" }
      responses:
        "202": { $ref: "#/components/responses/Stored" }
        default: { $ref: "#/components/responses/Refusal" }
  /health:
    get:
      operationId: health
      tags: [health]
      summary: Whether the process serves
      security: []
      servers:
        - { url: "http://127.0.0.1:3000", description: The ingest listener }
        - { url: "http://127.0.0.1:3001", description: The admin listener }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Health" }
        default: { $ref: "#/components/responses/Refusal" }
  /ready:
    get:
      operationId: ready
      tags: [health]
      summary: Whether the listener is of use; ingest answers 503 while it cannot store
      security: []
      servers:
        - { url: "http://127.0.0.1:3000", description: The ingest listener }
        - { url: "http://127.0.0.1:3001", description: The admin listener }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Health" }
        default: { $ref: "#/components/responses/Refusal" }
  /:
    get:
      operationId: page
      tags: [status]
      summary: The status page, whose own files are under /page/
      security: []
      responses:
        "200":
          description: Done
          content:
            text/html:
              schema: { type: string }
        default: { $ref: "#/components/responses/Refusal" }
  /metrics:
    get:
      operationId: metrics
      tags: [status]
      summary: Metrics for Prometheus
      security: []
      responses:
        "200":
          description: Done
          content:
            text/plain:
              schema: { type: string }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/status:
    get:
      operationId: status
      tags: [status]
      summary: The storage and each sink
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Status" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/messages/{id}:
    get:
      operationId: showMessage
      tags: [messages]
      summary: A message, and how it stands with each sink
      parameters:
        - { $ref: "#/components/parameters/id" }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema: { $ref: "#/components/schemas/FoundMessage" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/sinks/{sink}/messages:
    get:
      operationId: listWaiting
      tags: [messages]
      summary: What waits for a sink, oldest first
      parameters:
        - { $ref: "#/components/parameters/sink" }
        - { $ref: "#/components/parameters/state" }
        - { $ref: "#/components/parameters/topic" }
        - { $ref: "#/components/parameters/limit" }
        - { $ref: "#/components/parameters/cursor" }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Page" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/sinks/{sink}/dead:
    get:
      operationId: listDead
      tags: [messages]
      summary: Dead letters, oldest first
      parameters:
        - { $ref: "#/components/parameters/sink" }
        - { $ref: "#/components/parameters/class" }
        - { $ref: "#/components/parameters/topic" }
        - { $ref: "#/components/parameters/since" }
        - { $ref: "#/components/parameters/limit" }
        - { $ref: "#/components/parameters/cursor" }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Page" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/sinks/{sink}/dead/requeue:
    post:
      operationId: requeueDead
      tags: [messages]
      summary: Try dead letters again, chosen by `ids`, by filters, or `all`
      parameters:
        - { $ref: "#/components/parameters/sink" }
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                ids: { $ref: "#/components/schemas/Ids" }
                class: { type: string }
                topic: { type: string }
                since: { $ref: "#/components/schemas/Moment" }
                all: { type: boolean }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [requeued, missing, corrupt_skipped]
                properties:
                  requeued: { $ref: "#/components/schemas/Count" }
                  missing: { $ref: "#/components/schemas/Ids" }
                  corrupt_skipped: { $ref: "#/components/schemas/Count" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/sinks/{sink}/dead/delete:
    post:
      operationId: deleteDead
      tags: [messages]
      summary: Delete dead letters for good
      parameters:
        - { $ref: "#/components/parameters/sink" }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [ids]
              properties:
                ids: { $ref: "#/components/schemas/Ids" }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [deleted, missing]
                properties:
                  deleted: { $ref: "#/components/schemas/Count" }
                  missing: { $ref: "#/components/schemas/Ids" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/sinks/{sink}/pause:
    post:
      operationId: pause
      tags: [sinks]
      summary: Stop delivering
      parameters:
        - { $ref: "#/components/parameters/sink" }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [sink, status]
                properties:
                  sink: { type: string }
                  status: { const: paused }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/sinks/{sink}/resume:
    post:
      operationId: resume
      tags: [sinks]
      summary: Deliver again, at once
      parameters:
        - { $ref: "#/components/parameters/sink" }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [sink, status]
                properties:
                  sink: { type: string }
                  status: { const: resumed }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/sinks/{sink}/retry-now:
    post:
      operationId: retryNow
      tags: [sinks]
      summary: End backoffs and close the circuit
      parameters:
        - { $ref: "#/components/parameters/sink" }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [sink, status]
                properties:
                  sink: { type: string }
                  status: { const: retried }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/sinks/{sink}/replay:
    post:
      operationId: replay
      tags: [sinks]
      summary: Send delivered messages again, by the time they were received
      parameters:
        - { $ref: "#/components/parameters/sink" }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [since]
              properties:
                since: { $ref: "#/components/schemas/Moment" }
                until: { $ref: "#/components/schemas/Moment" }
                topic: { type: string }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [replayed]
                properties:
                  replayed: { $ref: "#/components/schemas/Count" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/sinks/{sink}/move:
    post:
      operationId: move
      tags: [sinks]
      summary: Hand the backlog and dead letters to another sink; leased ones are `left`
      parameters:
        - { $ref: "#/components/parameters/sink" }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [to]
              properties:
                to: { type: string }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [moved, dead_moved, left]
                properties:
                  moved: { $ref: "#/components/schemas/Count" }
                  dead_moved: { $ref: "#/components/schemas/Count" }
                  left: { $ref: "#/components/schemas/Count" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/sinks/{sink}/discard:
    post:
      operationId: discard
      tags: [sinks]
      summary: Drop the backlog and dead letters of an orphaned sink; any other gets 409
      parameters:
        - { $ref: "#/components/parameters/sink" }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [discarded, left]
                properties:
                  discarded: { $ref: "#/components/schemas/Count" }
                  left: { $ref: "#/components/schemas/Count" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/sinks/{sink}/claim:
    post:
      operationId: claim
      tags: [workers]
      summary: Lease messages, waiting up to `wait` for the first
      security: [{ adminToken: [] }, { workerToken: [] }]
      parameters:
        - { $ref: "#/components/parameters/sink" }
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                max: { type: integer, minimum: 1, default: 100 }
                wait: { $ref: "#/components/schemas/Duration" }
                worker: { type: string }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [messages]
                properties:
                  messages: { type: array, items: { $ref: "#/components/schemas/ClaimedMessage" } }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/sinks/{sink}/extend:
    post:
      operationId: extend
      tags: [workers]
      summary: Renew leases
      security: [{ adminToken: [] }, { workerToken: [] }]
      parameters:
        - { $ref: "#/components/parameters/sink" }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [results]
              properties:
                results: { type: array, items: { $ref: "#/components/schemas/Lease" } }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [extended, stale, lease_until]
                properties:
                  extended: { $ref: "#/components/schemas/Ids" }
                  stale: { $ref: "#/components/schemas/Ids" }
                  lease_until: { $ref: "#/components/schemas/TimeOrNull" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/sinks/{sink}/settle:
    post:
      operationId: settle
      tags: [workers]
      summary: Report how leased messages fared
      security: [{ adminToken: [] }, { workerToken: [] }]
      parameters:
        - { $ref: "#/components/parameters/sink" }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [results]
              properties:
                results: { type: array, items: { $ref: "#/components/schemas/Result" } }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [delivered, retrying, dead, stale]
                properties:
                  delivered: { $ref: "#/components/schemas/Ids" }
                  retrying: { $ref: "#/components/schemas/Ids" }
                  dead: { $ref: "#/components/schemas/Ids" }
                  stale: { $ref: "#/components/schemas/Ids" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/reload:
    post:
      operationId: reload
      tags: [agent]
      summary: Apply the configuration file again; a broken one gets 400 and changes nothing
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [status, needs_restart]
                properties:
                  status: { const: reloaded }
                  needs_restart: { type: array, items: { type: string } }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/drain:
    post:
      operationId: drain
      tags: [agent]
      summary: Refuse new messages, or accept them again; delivery goes on
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                enabled: { type: boolean, default: true }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [draining]
                properties:
                  draining: { type: boolean }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/purge:
    post:
      operationId: purge
      tags: [agent]
      summary: Remove delivered messages, by default all
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                older_than: { $ref: "#/components/schemas/Duration" }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [purged, freed_bytes]
                properties:
                  purged: { $ref: "#/components/schemas/Count" }
                  freed_bytes: { $ref: "#/components/schemas/Count" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/maintain:
    post:
      operationId: maintain
      tags: [agent]
      summary: Checkpoint, and with `vacuum` shrink the file
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                vacuum: { type: boolean, default: false }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [database_bytes, freed_bytes]
                properties:
                  database_bytes: { $ref: "#/components/schemas/Count" }
                  freed_bytes: { $ref: "#/components/schemas/Count" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/verify:
    post:
      operationId: verify
      tags: [agent]
      summary: Check pages and messages, and repair the counters
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [ok, pages, messages, corrupt_messages, repaired_counters]
                properties:
                  ok: { type: boolean }
                  pages: { $ref: "#/components/schemas/Count" }
                  messages: { $ref: "#/components/schemas/Count" }
                  corrupt_messages: { $ref: "#/components/schemas/Count" }
                  repaired_counters: { $ref: "#/components/schemas/Count" }
        default: { $ref: "#/components/responses/Refusal" }
  /v1/backup:
    post:
      operationId: backup
      tags: [agent]
      summary: Copy the store while the agent runs
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [path]
              properties:
                path: { type: string, description: The absolute path of a new file }
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [path, bytes]
                properties:
                  path: { type: string }
                  bytes: { $ref: "#/components/schemas/Count" }
        default: { $ref: "#/components/responses/Refusal" }

components:
  securitySchemes:
    adminToken: { type: http, scheme: bearer, description: "`admin.token`, from the file or the data directory" }
    workerToken: { type: http, scheme: bearer, description: One of a pull sink's `tokens` }
    ingestToken: { type: http, scheme: bearer, description: One of `ingest.tokens` }
    ingestPassword: { type: http, scheme: basic, description: "Any user, with an ingest token as the password" }

  parameters:
    sink: { name: sink, in: path, required: true, schema: { $ref: "#/components/schemas/Name" } }
    id: { name: id, in: path, required: true, schema: { $ref: "#/components/schemas/Id" } }
    topicInPath: { name: topic, in: path, required: true, schema: { $ref: "#/components/schemas/Name" } }
    topic: { name: topic, in: query, schema: { $ref: "#/components/schemas/Name" } }
    state: { name: state, in: query, schema: { enum: [pending, leased, retrying, dead] } }
    class:
      name: class
      in: query
      description: "`rejected`, `exhausted`, `expired`, `corrupt`, or one that a worker gave"
      schema: { type: string }
    since: { name: since, in: query, schema: { $ref: "#/components/schemas/Moment" } }
    limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 10000, default: 100 } }
    cursor: { name: cursor, in: query, description: The last page's `next_cursor`, schema: { type: string } }
    split: { name: split, in: query, description: Makes a message of each element of an array, schema: { type: boolean } }
    encoding: { name: Content-Encoding, in: header, schema: { enum: [identity, gzip, deflate, zstd] } }
    idempotencyKey: { name: Idempotency-Key, in: header, schema: { type: string, maxLength: 1024 } }
    priority: { name: Outbox-Priority, in: header, schema: { $ref: "#/components/schemas/Priority" } }
    orderingKey: { name: Outbox-Ordering-Key, in: header, schema: { type: string, maxLength: 1024 } }
    maxAge: { name: Outbox-Max-Age, in: header, schema: { $ref: "#/components/schemas/Duration" } }
    maxAttempts: { name: Outbox-Max-Attempts, in: header, schema: { type: integer, minimum: 1 } }

  requestBodies:
    Messages:
      required: true
      description: Headers named `Outbox-Meta-NAME` become attributes, and `ce-*` headers make it a CloudEvent.
      content:
        application/json: { schema: { description: One message } }
        application/x-ndjson: { schema: { type: string, description: One message a line } }
        application/cloudevents+json: { schema: { $ref: "#/components/schemas/CloudEvent" } }
        application/cloudevents-batch+json:
          schema: { type: array, items: { $ref: "#/components/schemas/CloudEvent" } }
        "*/*": { schema: { description: One opaque message } }

  responses:
    Stored:
      description: Synced to disk
      content:
        application/json:
          schema:
            oneOf:
              - { $ref: "#/components/schemas/Receipt" }
              - { $ref: "#/components/schemas/BatchReceipt" }
    Refusal:
      description: Refused. After `store_failed` the outcome is unknown, so send again with the same key.
      headers:
        Retry-After: { description: Seconds; comes with 503, schema: { type: integer } }
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }

  schemas:
    Count: { type: integer, minimum: 0 }
    Seconds: { type: number, minimum: 0 }
    Name: { type: string, pattern: "^[A-Za-z0-9._-]{1,128}$" }
    Id: { type: string, format: uuid }
    Ids: { type: array, items: { type: string } }
    Priority: { type: integer, minimum: 0, maximum: 255, description: Lower goes first }
    Time: { type: string, format: date-time }
    TimeOrNull: { type: [string, "null"], format: date-time }
    Duration: { type: [string, number], description: "Seconds, or with a unit", examples: [500ms, 2h] }
    Moment: { type: string, description: "A time, or a duration ago", examples: ["2026-07-28T12:00:00Z", 2h] }
    Texts: { type: object, additionalProperties: { type: string } }
    Error:
      type: object
      required: [error, code]
      properties:
        error: { type: string, description: A sentence that names the cause }
        code:
          enum: [invalid_json, empty_payload, invalid_encoding, invalid_topic, invalid_header, invalid_event,
            invalid_request, missing_key, priority_with_ordering_key, unauthorized, forbidden, no_sink,
            not_found, method_not_allowed, conflict, too_large, unsupported_encoding, key_reused,
            database_capacity, queue_capacity, disk_headroom, overloaded, store_failed, shutting_down]
        line: { type: integer, description: "In JSON Lines, from 1" }
        index: { type: integer, description: "In an array, from 0" }
    Health:
      type: object
      required: [status, timestamp]
      properties:
        status: { const: ok }
        timestamp: { $ref: "#/components/schemas/Time" }
    Receipt:
      type: object
      required: [status, message_id]
      properties:
        status: { enum: [queued, duplicate] }
        message_id: { $ref: "#/components/schemas/Id" }
    BatchReceipt:
      type: object
      required: [status, accepted, duplicates, message_ids]
      properties:
        status: { const: queued }
        accepted: { $ref: "#/components/schemas/Count" }
        duplicates: { $ref: "#/components/schemas/Count" }
        message_ids: { $ref: "#/components/schemas/Ids" }
    CloudEvent:
      type: object
      required: [specversion, id, source, type]
      properties:
        specversion: { const: "1.0" }
        id: { type: string }
        source: { type: string }
        type: { type: string }
        data: { description: The payload }
    Message:
      type: object
      required: [id]
      properties:
        id: { $ref: "#/components/schemas/Id" }
        topic: { type: string }
        priority: { $ref: "#/components/schemas/Priority" }
        content_type: { type: string }
        received_at: { $ref: "#/components/schemas/Time" }
        ordering_key: { type: string }
        sequence: { $ref: "#/components/schemas/Count" }
        attributes: { $ref: "#/components/schemas/Texts" }
        headers: { $ref: "#/components/schemas/Texts" }
        cloudevent: { $ref: "#/components/schemas/Texts" }
        payload: { description: "A JSON payload, byte for byte" }
        payload_base64: { type: string, contentEncoding: base64, description: Any other payload }
    Standing:
      type: object
      required: [state]
      properties:
        state: { enum: [pending, leased, retrying, delivered, dead] }
        attempts: { $ref: "#/components/schemas/Count" }
        last_error: { type: [string, "null"] }
        waiting_for: { enum: [turn, backoff, ordering_key, receiver, paused, backing_off, circuit_open, orphaned] }
        next_attempt_seconds: { $ref: "#/components/schemas/Seconds" }
        class: { type: string }
        error: { type: string }
        died_at: { $ref: "#/components/schemas/Time" }
        blocks_key: { type: boolean }
    FoundMessage:
      allOf:
        - { $ref: "#/components/schemas/Message" }
      type: object
      required: [sinks]
      properties:
        sinks: { type: object, additionalProperties: { $ref: "#/components/schemas/Standing" } }
    ListedMessage:
      allOf:
        - { $ref: "#/components/schemas/Message" }
        - { $ref: "#/components/schemas/Standing" }
    Page:
      type: object
      required: [messages, next_cursor]
      properties:
        messages: { type: array, items: { $ref: "#/components/schemas/ListedMessage" } }
        next_cursor: { type: [string, "null"] }
    ClaimedMessage:
      allOf:
        - { $ref: "#/components/schemas/Message" }
      type: object
      required: [attempt, lease_token, lease_until]
      properties:
        attempt: { $ref: "#/components/schemas/Count" }
        lease_token: { type: string }
        lease_until: { $ref: "#/components/schemas/Time" }
        replay: { type: string, description: Names the replay that sends it again }
    Lease:
      type: object
      required: [id, lease_token]
      properties:
        id: { $ref: "#/components/schemas/Id" }
        lease_token: { type: string }
    Result:
      allOf:
        - { $ref: "#/components/schemas/Lease" }
      type: object
      required: [outcome]
      properties:
        outcome: { enum: [delivered, failed, unavailable, rejected] }
        error: { type: string }
        class: { type: string }
        retry_after: { $ref: "#/components/schemas/Duration" }
    Status:
      type: object
      required: [version, draining, accepted, storage, jobs, dedupe, sinks]
      properties:
        version: { type: string }
        draining: { type: boolean }
        accepted: { $ref: "#/components/schemas/Count" }
        storage: { $ref: "#/components/schemas/Storage" }
        jobs: { type: array, items: { $ref: "#/components/schemas/Job" } }
        dedupe: { $ref: "#/components/schemas/Dedupe" }
        sinks: { type: object, additionalProperties: { $ref: "#/components/schemas/Sink" } }
    Storage:
      type: object
      required: [state, error, used_bytes, max_bytes, capacity_bytes, reusable_bytes, database_bytes, wal_bytes,
        free_disk_bytes, growth_bytes_per_second, seconds_until_full, early_evictions, startup_check,
        incidents]
      properties:
        state: { enum: [ok, cleaning, urgent_only, full, failing] }
        error: { type: [string, "null"] }
        used_bytes: { $ref: "#/components/schemas/Count" }
        max_bytes: { $ref: "#/components/schemas/Count" }
        capacity_bytes: { $ref: "#/components/schemas/Count" }
        reusable_bytes: { $ref: "#/components/schemas/Count" }
        database_bytes: { $ref: "#/components/schemas/Count" }
        wal_bytes: { $ref: "#/components/schemas/Count" }
        free_disk_bytes: { $ref: "#/components/schemas/Count" }
        growth_bytes_per_second: { type: number }
        seconds_until_full: { type: [number, "null"] }
        early_evictions: { $ref: "#/components/schemas/Count" }
        startup_check: { enum: [ok, recovered] }
        incidents: { type: array, items: { $ref: "#/components/schemas/Incident" } }
    Incident:
      type: object
      required: [at, cause, set_aside, recovered_messages, lost_messages]
      properties:
        at: { $ref: "#/components/schemas/Time" }
        cause: { type: string }
        set_aside: { type: string }
        recovered_messages: { $ref: "#/components/schemas/Count" }
        lost_messages: { $ref: "#/components/schemas/Count" }
    Job:
      type: object
      required: [name, progress]
      properties:
        name: { type: string }
        progress: { type: number, minimum: 0, maximum: 1 }
    Dedupe:
      type: object
      required: [keys, window_seconds]
      properties:
        keys: { $ref: "#/components/schemas/Count" }
        window_seconds: { $ref: "#/components/schemas/Seconds" }
    Sink:
      type: object
      required: [state, pending, leased, retrying, dead, delivered, retries, dropped, summarised, expired_leases,
        pending_bytes, blocked_keys, oldest_age_seconds, backoff_seconds, failures_in_a_row, last_success,
        last_failure, last_error]
      properties:
        state: { enum: [ok, backing_off, circuit_open, paused, orphaned] }
        pending: { $ref: "#/components/schemas/Count" }
        leased: { $ref: "#/components/schemas/Count" }
        retrying: { $ref: "#/components/schemas/Count" }
        dead: { $ref: "#/components/schemas/Count" }
        delivered: { $ref: "#/components/schemas/Count" }
        retries: { $ref: "#/components/schemas/Count" }
        dropped: { $ref: "#/components/schemas/Count" }
        summarised: { $ref: "#/components/schemas/Count" }
        expired_leases: { $ref: "#/components/schemas/Count" }
        pending_bytes: { $ref: "#/components/schemas/Count" }
        blocked_keys: { $ref: "#/components/schemas/Count" }
        oldest_age_seconds: { $ref: "#/components/schemas/Seconds" }
        backoff_seconds: { $ref: "#/components/schemas/Seconds" }
        failures_in_a_row: { $ref: "#/components/schemas/Count" }
        last_success: { $ref: "#/components/schemas/TimeOrNull" }
        last_failure: { $ref: "#/components/schemas/TimeOrNull" }
        last_error: { type: [string, "null"] }
