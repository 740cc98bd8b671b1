components:
  securitySchemes:
    apiKey:
      type: http
      scheme: bearer
      description: The server's `API_KEY`.
    tenantToken:
      type: http
      scheme: bearer
      bearerFormat: JWT
      description: Confined to one tenant. `GET /tenants/{tenant_id}/token` issues it.

  parameters:
    dry_run:
      name: dry_run
      in: query
      description: Checks and matches as usual, and changes nothing.
      schema: {type: boolean, default: false}
    time:
      name: time
      in: query
      style: deepObject
      explode: true
      schema: {$ref: "#/components/schemas/TimeRange"}
    span:
      name: time
      in: query
      required: true
      description: From `start`, up to but not including `end`.
      style: deepObject
      explode: true
      schema:
        type: object
        required: [start, end]
        properties:
          start: &instant {$ref: "#/components/schemas/Time"}
          end: *instant
    granularity:
      name: granularity
      in: query
      description: The length of a bucket, such as `5m`. Without it the whole range is one.
      schema: {type: string, pattern: "^[0-9]+[smhdwM]$"}
    include:
      name: include
      in: query
      description: What to add to each attempt.
      schema:
        type: array
        items: {type: string, enum: [response_data, event, event.data, destination]}
    limit:
      name: limit
      in: query
      schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
    dir:
      name: dir
      in: query
      schema: {type: string, enum: [asc, desc], default: desc}
    next:
      name: next
      in: query
      description: A cursor from `pagination`. It holds only a position, so repeat the filters.
      schema: {type: string}
    prev:
      name: prev
      in: query
      description: The same, for the page before.
      schema: {type: string}

  responses:
    Problem:
      description: |
        | Status | Means |
        |---|---|
        | 400 | A bad parameter, or a request that the current state rules out |
        | 401 | No valid credential |
        | 403 | A token outside its rights |
        | 408 | The request came too slowly |
        | 413 | Its body is too large |
        | 429 | The tenant is over a limit. Comes with `Retry-After` |
        | 431 | Its head is too large |
        | 500 | A fault in the server, whose log has the cause |
        | 503 | The server cannot take it now. Comes with `Retry-After` |
      content: *problem_body
    Invalid: {description: The body or a parameter is not valid., content: *problem_body}
    NotFound: {description: Something that the request names does not exist., content: *problem_body}
    Contended: {description: Other writers kept changing the tenant. Send it again., content: *problem_body}
    NoTokens: {description: The server has no `API_JWT_SECRET`., content: *problem_body}
    Done:
      description: It is done.
      content: {application/json: {schema: {$ref: "#/components/schemas/Success"}}}
    Accepted:
      description: The event is accepted.
      content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}
    Tenant:
      description: The tenant.
      content: {application/json: {schema: {$ref: "#/components/schemas/Tenant"}}}
    Destination:
      description: The destination.
      content: {application/json: {schema: {$ref: "#/components/schemas/Destination"}}}
    Attempts:
      description: A page of those that match one value of each filter, by `time`.
      content: {application/json: {schema: {$ref: "#/components/schemas/AttemptPage"}}}
    Job:
      description: The job.
      content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}

  schemas:
    # Common parts

    Time: {type: string, format: date-time}
    Strings: {type: array, items: &text {type: string}}
    StringMap: {type: object, additionalProperties: *text}
    LooseMap:
      description: Each value is stored as text. In a change, null removes a key, or the whole map.
      type: [object, "null"]
    TimeRange:
      description: Each bound is a time, or a date for midnight UTC.
      type: object
      properties: {gte: *text, gt: *text, lte: *text, lt: *text}
    Problem:
      type: object
      required: [status, message]
      properties:
        status: {type: integer, minimum: 400}
        message: *text
        data:
          description: The particulars.
          oneOf: [*strings, &map {$ref: "#/components/schemas/StringMap"}]
    Success:
      type: object
      required: [success]
      properties: {success: &yes {type: boolean, const: true}}
    Pagination:
      description: A page of large rows can end before its limit, so only a null cursor marks the end.
      type: object
      required: [order_by, dir, limit, next, prev]
      properties:
        order_by: {type: string, enum: [time, created_at]}
        dir: {type: string, enum: [asc, desc]}
        limit: &count {type: integer, minimum: 0}
        next: &text_or_null {type: [string, "null"]}
        prev: *text_or_null

    # Publishing

    NewEvent:
      type: object
      required: [tenant_id, data]
      properties:
        tenant_id: *text
        data: {type: object, description: Delivered and signed byte for byte as sent.}
        topic: {type: [string, "null"], description: Required if the server lists its topics.}
        id: {type: [string, "null"], description: The key for idempotency. Generated if absent.}
        destination_id: {type: [string, "null"], description: "Only this one, which must still match."}
        metadata:
          description: Goes out with each delivery, so each entry must be fit for a header.
          type: [object, "null"]
          additionalProperties: *text_or_null
        time: &time_or_null {type: [string, "null"], format: date-time}
        eligible_for_retry: {type: [boolean, "null"], default: true}
        ordering_key: {type: [string, "null"], description: Events that share one arrive in order.}
        deliver_at: *time_or_null
        delay_seconds: {type: [number, "null"], minimum: 0, description: In place of `deliver_at`.}
    UnmatchedReason:
      type: string
      enum: [unknown_tenant, no_destinations, destination_not_found, topic_not_subscribed,
             filtered_out, destination_disabled]
    Accepted:
      type: object
      required: [id, duplicate, destination_ids]
      properties:
        status: {type: integer, const: 202, description: Only in a batch.}
        id: *text
        duplicate: {type: boolean, description: "The id was seen lately, so nothing more is sent."}
        destination_ids: *strings
        unmatched_reason: &unmatched {$ref: "#/components/schemas/UnmatchedReason"}
    DryRun:
      type: object
      required: [dry_run, destination_ids, destinations]
      properties:
        status: {type: integer, const: 200, description: Only in a batch.}
        dry_run: *yes
        destination_ids: *strings
        destinations:
          type: array
          items:
            type: object
            required: [id, matches]
            properties:
              id: *text
              matches: &flag {type: boolean}
              reason:
                type: string
                enum: [another_destination_named, topic_not_subscribed, filtered_out,
                       destination_disabled]
        unmatched_reason: *unmatched
    Batch:
      type: object
      required: [events]
      properties:
        events: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/NewEvent"}}
    BatchResults:
      type: object
      required: [results]
      properties:
        results:
          type: array
          items:
            oneOf:
              - $ref: "#/components/schemas/Accepted"
              - $ref: "#/components/schemas/DryRun"
              - $ref: "#/components/schemas/Problem"
    Cancelled:
      type: object
      required: [success, cancelled]
      properties: {success: *yes, cancelled: *count}

    # Tenants

    DeliveryPolicy:
      description: |
        Each key comes whole from the destination, or else its tenant, or else the server. A request
        leaves alone the keys that it omits, and null unsets one or all. A token can only tighten.
      type: [object, "null"]
      properties:
        rate_limit:
          type: [object, "null"]
          required: [count, per_seconds]
          properties:
            count: {type: integer, minimum: 1, maximum: 1000000}
            per_seconds: {type: integer, minimum: 1, maximum: 86400}
        max_concurrency: {type: [integer, "null"], minimum: 1, maximum: 1000000}
        timeout_seconds: {type: [integer, "null"], minimum: 1, maximum: 86400}
        retry_schedule:
          description: The seconds to wait before each retry.
          type: [array, "null"]
          maxItems: 100
          items: {type: integer, minimum: 1, maximum: 31536000}
        circuit_breaker:
          type: [boolean, object, "null"]
          properties:
            failures: {type: integer, minimum: 1, maximum: 1000000, default: 5}
            max_age_seconds: {type: integer, minimum: 1, maximum: 31536000, default: 259200}
    TenantSettings:
      type: [object, "null"]
      properties:
        metadata: &loose_map {$ref: "#/components/schemas/LooseMap"}
        delivery_policy: &policy {$ref: "#/components/schemas/DeliveryPolicy"}
    Tenant:
      type: object
      required: [id, destinations_count, topics, created_at, updated_at]
      properties:
        id: *text
        destinations_count: *count
        topics: *strings
        metadata: *map
        created_at: *instant
        updated_at: *instant
        delivery_policy: *policy
        paused_at: *instant
        paused_by: &pauser {type: string, enum: [operator, tenant]}
    TenantPage:
      type: object
      required: [models, pagination, count]
      properties:
        models: {type: array, items: {$ref: "#/components/schemas/Tenant"}}
        pagination: &pagination {$ref: "#/components/schemas/Pagination"}
        count: {type: integer, description: On all pages together.}
    Token:
      type: object
      required: [tenant_id, token]
      properties: {tenant_id: *text, token: *text}
    PortalLink:
      type: object
      required: [tenant_id, redirect_url]
      properties: {tenant_id: *text, redirect_url: *text}

    # Destinations

    DestinationType:
      description: "`GET /destination-types` gives the `config` and `credentials` of each."
      type: string
      enum: [webhook, hookdeck, aws_sqs, aws_kinesis, aws_s3, aws_eventbridge, gcp_pubsub,
             azure_servicebus, rabbitmq, kafka, cloudflare_queues]
    Subscription:
      oneOf: [{type: string, const: "*"}, {type: array, minItems: 1, items: *text}]
    Filter:
      description: Conditions on the event's `id`, `topic`, `time`, `metadata` and `data`.
      type: [object, "null"]
    NewDestination:
      type: object
      required: [type, topics]
      properties:
        id: {type: [string, "null"], description: Generated if absent.}
        type: &type {$ref: "#/components/schemas/DestinationType"}
        topics: &subscription {$ref: "#/components/schemas/Subscription"}
        filter: &filter {$ref: "#/components/schemas/Filter"}
        config: *loose_map
        credentials: *loose_map
        delivery_metadata: *loose_map
        metadata: *loose_map
        delivery_policy: *policy
        created_at: &backdated
          {type: [string, "null"], format: date-time, description: Only with the API key.}
        updated_at: *backdated
        disabled_at: *time_or_null
    DestinationChanges:
      description: |
        `topics` and `filter` are replaced, and maps are merged by key. `credentials.rotate_secret`
        gives a webhook a new secret.
      type: object
      properties:
        topics: {oneOf: [*subscription, type: "null"]}
        filter: *filter
        config: *loose_map
        credentials: *loose_map
        delivery_metadata: *loose_map
        metadata: *loose_map
        delivery_policy: *policy
        disabled_at: *time_or_null
    Destination:
      type: object
      required: [id, tenant_id, type, topics, config, credentials, created_at, updated_at,
                 disabled_at, target]
      properties:
        id: *text
        tenant_id: *text
        type: *type
        topics: *strings
        filter: *filter
        config: *map
        credentials: *map
        delivery_metadata: *map
        metadata: *map
        created_at: *instant
        updated_at: *instant
        disabled_at: *time_or_null
        target: {type: string, description: "Where it sends, for people to read."}
        target_url: {type: string, description: Its page in the vendor's console.}
        delivery_policy: *policy
        paused_at: *instant
        paused_by: *pauser
        health: {$ref: "#/components/schemas/DestinationHealth"}
    DestinationHealth:
      type: object
      required: [backlog, backlog_truncated, oldest_waiting_at, last_success_at,
                 consecutive_failures, paused, circuit_breaker]
      properties:
        backlog: *count
        backlog_truncated: *flag
        oldest_waiting_at: *time_or_null
        last_success_at: *time_or_null
        consecutive_failures: *count
        paused: *flag
        circuit_breaker: {type: string, enum: ["off", closed, open]}
        parked_at: *instant
        next_probe_at: *time_or_null
    TypeDescription:
      type: object
      required: [type, config_fields, credential_fields, label, description, icon, instructions]
      properties:
        type: *type
        config_fields: &fields {type: array, items: {$ref: "#/components/schemas/Field"}}
        credential_fields: *fields
        label: *text
        description: *text
        icon: {type: string, contentMediaType: image/svg+xml}
        setup_link: {type: object, required: [href, cta], properties: {href: *text, cta: *text}}
        instructions: {type: string, contentMediaType: text/markdown}
    Field:
      type: object
      required: [type, label, description, key, required]
      properties:
        type: {type: string, enum: [text, checkbox, select, key_value_map]}
        label: *text
        description: *text
        key: *text
        required: *flag
        default: {type: string, description: For a form to suggest. The server does not apply it.}
        sensitive: {type: boolean, description: Replies show it masked.}
        maxlength: *count
        pattern: *text
        options:
          type: array
          items: {type: object, required: [label, value], properties: {label: *text, value: *text}}

    # History

    Event:
      description: Within an attempt it has no lists of destinations, and `data` only on request.
      type: object
      required: [id, tenant_id, topic, time, eligible_for_retry]
      properties:
        id: *text
        tenant_id: *text
        matched_destination_ids: *strings
        skipped_destination_ids: *strings
        topic: *text
        time: *instant
        eligible_for_retry: *flag
        ordering_key: *text
        deliver_at: *instant
        metadata: *map
        data: {type: object}
        deliveries: &deliveries {type: array, items: {$ref: "#/components/schemas/Delivery"}}
    EventPage:
      type: object
      required: [models, pagination]
      properties:
        models: {type: array, items: &event {$ref: "#/components/schemas/Event"}}
        pagination: *pagination
    Attempt:
      type: object
      required: [id, tenant_id, status, time, latency_ms, attempt_number, manual, destination_type,
                 event_id, destination_id]
      properties:
        id: *text
        tenant_id: *text
        status: {type: string, enum: [success, failed]}
        time: *instant
        code: {type: string, description: "An HTTP status, `OK`, or a word such as `timeout`."}
        cause: {type: string, description: "Why it failed, in plain words."}
        response_data: {type: object}
        latency_ms:
          description: Null for one imported from an Outpost that did not record it.
          type: [integer, "null"]
          minimum: 0
        attempt_number: *count
        manual: *flag
        destination_type: *text
        event_id: *text
        destination_id: *text
        event: *event
        destination: {$ref: "#/components/schemas/Destination"}
    AttemptPage:
      type: object
      required: [models, pagination]
      properties:
        models: {type: array, items: &attempt {$ref: "#/components/schemas/Attempt"}}
        pagination: *pagination
    DeliveryState:
      type: string
      enum: [queued, scheduled, retrying, delivered, failed, skipped, cancelled]
    Delivery:
      description: An event's own list adds `attempts` and `last_attempt`; a destination's, `event`.
      type: object
      required: [destination_id, state, reason, next_attempt_at]
      properties:
        event:
          type: object
          required: [id, topic, time]
          properties: {id: *text, topic: *text, time: *instant}
        destination_id: *text
        state: &state {$ref: "#/components/schemas/DeliveryState"}
        reason:
          description: Why it ended as it did, or what it waits for.
          type: [string, "null"]
          enum: [null, no_retry_left, destination_gone, parked_too_long, cancelled,
                 destination_disabled, destination_deleted, in_progress, backlog, paused, rate_limit,
                 max_concurrency, circuit_open, earlier_event_with_same_ordering_key,
                 never_attempted, import_not_finalized]
        next_attempt_at: *time_or_null
        attempts: *count
        last_attempt: {oneOf: [*attempt, type: "null"]}
    Deliveries:
      type: object
      required: [deliveries]
      properties: {deliveries: *deliveries}
    DeliveryPage:
      type: object
      required: [models, pagination]
      properties:
        models: *deliveries
        pagination:
          type: object
          required: [limit, next]
          properties: {limit: *count, next: *text_or_null}
    Retry:
      type: object
      required: [event_id, destination_id]
      properties: {event_id: *text, destination_id: *text, tenant_id: *text_or_null}

    # Jobs

    Selection:
      description: A selector that is null or empty is refused, since ignoring it would select too much.
      type: object
      additionalProperties: false
      properties:
        tenant_id: *text
        destination_id: *text
        time: &range {allOf: [$ref: "#/components/schemas/TimeRange"], minProperties: 1}
        topics: {type: array, minItems: 1, maxItems: 100, items: *text}
        states: {type: array, minItems: 1, items: *state}
        dry_run: *flag
    Preview:
      type: object
      required: [dry_run, count]
      properties: {dry_run: *yes, count: *count}
    Job:
      type: object
      required: [id, status, states, total, done, created_at, updated_at]
      properties:
        id: *text
        status: {type: string, enum: [running, completed, stopped]}
        tenant_id: *text
        destination_id: *text
        time: *range
        topics: *strings
        states: {type: array, items: *state}
        total: {type: [integer, "null"], description: Null if it was not counted.}
        done: *count
        created_at: *instant
        updated_at: *instant

    # Metrics

    Metrics:
      type: object
      required: [data, metadata]
      properties:
        data:
          type: array
          items:
            type: object
            required: [dimensions, metrics]
            properties:
              time_bucket: *instant
              dimensions: {type: object, additionalProperties: {type: [string, integer, boolean]}}
              metrics: {type: object, additionalProperties: {type: [number, "null"]}}
        metadata:
          type: object
          required: [query_time_ms, row_count, row_limit, truncated]
          properties:
            granularity: *text
            query_time_ms: *count
            row_count: *count
            row_limit: *count
            truncated: *flag

    # Dead letters

    DeadLetter:
      type: object
      required: [id, created_at, updated_at, status, reason, error, source, attributes, size]
      properties:
        id: *text
        created_at: *instant
        updated_at: *instant
        status: {type: string, enum: [dead, redelivering]}
        reason: {type: string, enum: [invalid, too_large, failed, backlog_full, not_stored]}
        error: *text
        source: *text
        message_id: *text
        attributes: {type: object}
        size: *count
        body: *text
        body_base64: {type: string, description: In place of a `body` that is not UTF-8.}
    DeadLetterPage:
      type: object
      required: [models, pagination]
      properties:
        models: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}
        pagination: *pagination

    # The server

    Condition: {type: string, enum: [healthy, degraded, failed]}
    Workers:
      type: object
      additionalProperties:
        type: object
        required: [status]
        properties: {status: &condition {$ref: "#/components/schemas/Condition"}}
    Health:
      type: object
      required: [status, timestamp, workers]
      properties:
        status: *condition
        timestamp: *instant
        workers: &workers {$ref: "#/components/schemas/Workers"}
    Backlog:
      type: object
      required: [as_of, size, in_progress, due, later, blocked, truncated, oldest_accepted_at]
      properties:
        as_of: *instant
        size: {type: integer, description: The sum of the next four.}
        in_progress: *count
        due: *count
        later: {type: integer, description: Retries and scheduled events whose time has not come.}
        blocked: {type: integer, description: Behind an earlier event with the same ordering key.}
        truncated: {type: boolean, description: "Counting stopped early, so these are lower bounds."}
        oldest_accepted_at: *time_or_null
    Troubles:
      type: object
      required: [as_of, parked, failing, behind]
      properties:
        as_of: *instant
        parked: &group {$ref: "#/components/schemas/TroubleGroup"}
        failing: *group
        behind: *group
    TroubleGroup:
      type: object
      required: [count, worst]
      properties:
        count: *count
        worst: {type: array, maxItems: 10, items: {$ref: "#/components/schemas/Trouble"}}
    Trouble:
      type: object
      required: [tenant_id, id, type, target, reason, since, consecutive_failures, backlog,
                 backlog_truncated, last_failure]
      properties:
        tenant_id: *text
        id: *text
        type: *type
        target: *text
        reason:
          type: string
          enum: [circuit_open, attempts_failing, destination_disabled, rate_limit, max_concurrency,
                 backlog]
        since: *time_or_null
        consecutive_failures: *count
        backlog: *count
        backlog_truncated: *flag
        last_failure:
          type: [object, "null"]
          required: [time, event_id, code, cause]
          properties: {time: *instant, event_id: *text, code: *text, cause: *text}
    Nodes:
      type: object
      required: [nodes, complete, dependencies]
      properties:
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        complete: {type: boolean, description: False while the other nodes cannot be listed.}
        dependencies:
          type: array
          items: {type: object, required: [name, status], properties: {name: *text, status: *condition}}
    Node:
      type: object
      required: [id, name, self, silent, reported_at, report]
      properties:
        id: *text
        name: *text
        self: *flag
        silent: {type: boolean, description: It has not reported for 150 seconds.}
        reported_at: *instant
        report:
          type: object
          required: [service, version, started_at, status, workers]
          properties:
            service: {type: string, enum: [all, api, delivery, log]}
            version: *text
            started_at: *instant
            status: *condition
            workers: *workers
