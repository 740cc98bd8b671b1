paths:
  # Publishing

  /publish:
    post:
      operationId: publish
      summary: Publish an event
      description: The 202 is sent once the event is on disk. One that matches nothing gets a 202 too.
      tags: [Publishing]
      security: &operator [apiKey: []]
      parameters: [&dry_run {$ref: "#/components/parameters/dry_run"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewEvent"}}}
      responses:
        "200":
          description: What a dry run found.
          content: {application/json: {schema: {$ref: "#/components/schemas/DryRun"}}}
        "202": &accepted {$ref: "#/components/responses/Accepted"}
        "422": &invalid {$ref: "#/components/responses/Invalid"}
        default: &problem {$ref: "#/components/responses/Problem"}

  /publish/batch:
    post:
      operationId: publishBatch
      summary: Publish up to 1,000 events
      description: A batch is not a transaction. One bad event fails no other, so check every result.
      tags: [Publishing]
      security: *operator
      parameters: [*dry_run]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Batch"}}}
      responses:
        "200":
          description: For each event, in order, what it would have got alone.
          content: {application/json: {schema: {$ref: "#/components/schemas/BatchResults"}}}
        "422": *invalid
        default: *problem

  # Tenants

  /tenants:
    get:
      operationId: listTenants
      summary: List tenants
      description: A token sees only its own.
      tags: [Tenants]
      parameters:
        - &ids {name: id, in: query, schema: {$ref: "#/components/schemas/Strings"}}
        - {name: search, in: query, description: Any part of an id., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 20}}
        - &dir {$ref: "#/components/parameters/dir"}
        - &next {$ref: "#/components/parameters/next"}
        - &prev {$ref: "#/components/parameters/prev"}
      responses:
        "200":
          description: A page of them, by `created_at`.
          content: {application/json: {schema: {$ref: "#/components/schemas/TenantPage"}}}
        "422": *invalid
        default: *problem

  /tenants/{tenant_id}:
    parameters: [&tenant_id {name: tenant_id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getTenant
      summary: Show a tenant
      tags: [Tenants]
      responses:
        "200": &tenant {$ref: "#/components/responses/Tenant"}
        "404": &missing {$ref: "#/components/responses/NotFound"}
        default: *problem
    put:
      operationId: putTenant
      summary: Create a tenant, or replace its metadata
      tags: [Tenants]
      security: *operator
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/TenantSettings"}}}
      responses:
        "200": *tenant
        "201": *tenant
        "409": &contended {$ref: "#/components/responses/Contended"}
        "422": *invalid
        default: *problem
    delete:
      operationId: deleteTenant
      summary: Delete a tenant and its destinations
      tags: [Tenants]
      security: *operator
      parameters:
        - name: erase
          in: query
          description: Removes its events, attempts and jobs too, even if it was deleted earlier.
          schema: {type: boolean, default: false}
      responses:
        "200": &done {$ref: "#/components/responses/Done"}
        "202":
          description: It is deleted, and still being erased.
          content: {application/json: {schema: {$ref: "#/components/schemas/Success"}}}
        "404": *missing
        "409": *contended
        "422": *invalid
        default: *problem

  /tenants/{tenant_id}/pause:
    parameters: [*tenant_id]
    put:
      operationId: pauseTenant
      summary: Hold the deliveries of all its destinations
      tags: [Tenants]
      responses: &tenant_switched
        {"200": *tenant, "404": *missing, "409": *contended, default: *problem}

  /tenants/{tenant_id}/resume:
    parameters: [*tenant_id]
    put:
      operationId: resumeTenant
      summary: Release them
      description: A token cannot lift the operator's pause.
      tags: [Tenants]
      responses: *tenant_switched

  /tenants/{tenant_id}/token:
    parameters: [*tenant_id]
    get:
      operationId: getTenantToken
      summary: Issue a token that lasts 24 hours
      tags: [Tenants]
      security: *operator
      responses:
        "200":
          description: The token.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        "404": *missing
        "501": &no_tokens {$ref: "#/components/responses/NoTokens"}
        default: *problem

  /tenants/{tenant_id}/portal:
    parameters: [*tenant_id]
    get:
      operationId: getPortalLink
      summary: Issue a link that opens the tenant's portal
      tags: [Tenants]
      security: *operator
      parameters: [{name: theme, in: query, schema: {type: string, enum: [light, dark]}}]
      responses:
        "200":
          description: The link, which holds a token.
          content: {application/json: {schema: {$ref: "#/components/schemas/PortalLink"}}}
        "404": *missing
        "501": *no_tokens
        default: *problem

  # Destinations

  /tenants/{tenant_id}/destinations:
    parameters: [*tenant_id]
    get:
      operationId: listDestinations
      summary: List a tenant's destinations
      tags: [Destinations]
      parameters:
        - name: type
          in: query
          description: It has one of these.
          schema: &strings {$ref: "#/components/schemas/Strings"}
        - {name: topics, in: query, description: It subscribes to all of these., schema: *strings}
        - {name: include, in: query, schema: {type: array, items: {type: string, enum: [health]}}}
      responses:
        "200":
          description: All of them, oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Destination"}}
        "404": *missing
        default: *problem
    post:
      operationId: createDestination
      summary: Create a destination
      description: It is a 400 if the id is in use, or the tenant has as many as it may.
      tags: [Destinations]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewDestination"}}}
      responses:
        "201": &destination {$ref: "#/components/responses/Destination"}
        "404": *missing
        "409": *contended
        "422": *invalid
        default: *problem

  /tenants/{tenant_id}/destinations/{destination_id}:
    parameters: &in_destination
      - *tenant_id
      - &destination_id {name: destination_id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getDestination
      summary: Show a destination, with its health
      tags: [Destinations]
      responses: {"200": *destination, "404": *missing, default: *problem}
    patch:
      operationId: patchDestination
      summary: Change a destination
      tags: [Destinations]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DestinationChanges"}}}
      responses:
        "200": *destination
        "404": *missing
        "409": *contended
        "422": *invalid
        default: *problem
    delete:
      operationId: deleteDestination
      summary: Delete a destination
      description: Its unfinished deliveries are cancelled, and its attempts stay.
      tags: [Destinations]
      responses: {"200": *done, "404": *missing, "409": *contended, default: *problem}

  /tenants/{tenant_id}/destinations/{destination_id}/disable:
    parameters: *in_destination
    put:
      operationId: disableDestination
      summary: Switch it off, so that its events are skipped
      tags: [Destinations]
      responses: &destination_switched
        {"200": *destination, "404": *missing, "409": *contended, default: *problem}

  /tenants/{tenant_id}/destinations/{destination_id}/enable:
    parameters: *in_destination
    put:
      operationId: enableDestination
      summary: Switch it on
      tags: [Destinations]
      responses: *destination_switched

  /tenants/{tenant_id}/destinations/{destination_id}/pause:
    parameters: *in_destination
    put:
      operationId: pauseDestination
      summary: Hold its deliveries
      tags: [Destinations]
      responses: *destination_switched

  /tenants/{tenant_id}/destinations/{destination_id}/resume:
    parameters: *in_destination
    put:
      operationId: resumeDestination
      summary: Release them
      description: A token cannot lift the operator's pause.
      tags: [Destinations]
      responses: *destination_switched

  /tenants/{tenant_id}/destinations/{destination_id}/test:
    parameters: *in_destination
    post:
      operationId: sendTestEvent
      summary: Send it a test event
      description: The event passes its topics and filter, and is not retried.
      tags: [Destinations]
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {topic: {type: [string, "null"], default: postern.test}}}
      responses: {"202": *accepted, "404": *missing, "422": *invalid, default: *problem}

  # History

  /events:
    get:
      operationId: listEvents
      summary: List events
      tags: [History]
      parameters:
        - *ids
        - &tenant_ids {name: tenant_id, in: query, schema: *strings}
        - &destination_ids {name: destination_id, in: query, schema: *strings}
        - &topics {name: topic, in: query, schema: *strings}
        - &time {$ref: "#/components/parameters/time"}
        - {name: include, in: query, schema: {type: array, items: {type: string, enum: [deliveries]}}}
        - &limit {$ref: "#/components/parameters/limit"}
        - *dir
        - *next
        - *prev
      responses:
        "200":
          description: A page of those that match one value of each filter, by `time`.
          content: {application/json: {schema: {$ref: "#/components/schemas/EventPage"}}}
        "422": *invalid
        default: *problem

  /events/{event_id}:
    parameters: &in_event
      - {name: event_id, in: path, required: true, schema: {type: string}}
      - &within_tenant
        name: tenant_id
        in: query
        description: With the API key, looks only in this tenant. Event ids can recur.
        schema: {type: string}
    get:
      operationId: getEvent
      summary: Show the latest event with this id
      tags: [History]
      responses:
        "200":
          description: The event.
          content: {application/json: {schema: {$ref: "#/components/schemas/Event"}}}
        "404": *missing
        default: *problem

  /events/{event_id}/deliveries:
    parameters: *in_event
    get:
      operationId: listDeliveries
      summary: Say where each of its deliveries stands, and why
      tags: [History]
      responses:
        "200":
          description: One for each destination that it matched.
          content: {application/json: {schema: {$ref: "#/components/schemas/Deliveries"}}}
        "404": *missing
        default: *problem

  /events/{event_id}/schedule:
    parameters: *in_event
    delete:
      operationId: cancelSchedule
      summary: Call off a scheduled event
      tags: [Publishing]
      security: *operator
      responses:
        "200":
          description: How many deliveries were cancelled.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cancelled"}}}
        "404": *missing
        "409":
          description: It was not scheduled, or is already due.
          content: &problem_body
            application/json: {schema: {$ref: "#/components/schemas/Problem"}}
        "422": *invalid
        default: *problem

  /attempts:
    get:
      operationId: listAttempts
      summary: List attempts
      tags: [History]
      parameters:
        - *tenant_ids
        - *destination_ids
        - &event_ids {name: event_id, in: query, schema: *strings}
        - {name: destination_type, in: query, schema: *strings}
        - &status {name: status, in: query, schema: {type: string, enum: [success, failed]}}
        - *topics
        - *time
        - &include {$ref: "#/components/parameters/include"}
        - *limit
        - *dir
        - *next
        - *prev
      responses:
        "200": &attempts {$ref: "#/components/responses/Attempts"}
        "422": *invalid
        default: *problem

  /attempts/{attempt_id}:
    parameters: [&attempt_id {name: attempt_id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getAttempt
      summary: Show an attempt
      tags: [History]
      parameters: [*within_tenant, *include]
      responses: &one_attempt
        "200":
          description: The attempt.
          content: {application/json: {schema: {$ref: "#/components/schemas/Attempt"}}}
        "404": *missing
        default: *problem

  /tenants/{tenant_id}/destinations/{destination_id}/attempts:
    parameters: *in_destination
    get:
      operationId: listDestinationAttempts
      summary: List a destination's attempts, even after it is deleted
      tags: [History]
      parameters: [*event_ids, *status, *topics, *time, *include, *limit, *dir, *next, *prev]
      responses: {"200": *attempts, "404": *missing, "422": *invalid, default: *problem}

  /tenants/{tenant_id}/destinations/{destination_id}/attempts/{attempt_id}:
    parameters: [*tenant_id, *destination_id, *attempt_id]
    get:
      operationId: getDestinationAttempt
      summary: Show one of them
      tags: [History]
      parameters: [*include]
      responses: *one_attempt

  /tenants/{tenant_id}/destinations/{destination_id}/deliveries:
    parameters: *in_destination
    get:
      operationId: listDestinationDeliveries
      summary: List what has not arrived at a destination
      tags: [History]
      parameters:
        - name: state
          in: query
          schema: {type: string, enum: [pending, failed, skipped, cancelled], default: pending}
        - *limit
        - *next
      responses:
        "200":
          description: A page, which can be short or empty before the end.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeliveryPage"}}}
        "404": *missing
        "422": *invalid
        default: *problem

  /retry:
    post:
      operationId: retry
      summary: Make one more attempt at a delivery
      description: It is a 400 if the destination is disabled or no longer matches the event.
      tags: [History]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Retry"}}}
      responses: {"202": *done, "404": *missing, "422": *invalid, default: *problem}

  # Jobs

  /replays:
    post:
      operationId: startReplay
      summary: Send finished deliveries again
      description: "`tenant_id` is required with the API key. `states` is failed and skipped by default."
      tags: [Jobs]
      parameters: [*dry_run]
      requestBody: &selection
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Selection"}}}
      responses: &job_started
        "200":
          description: How many deliveries a dry run found.
          content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}
        "202": &job {$ref: "#/components/responses/Job"}
        "404": *missing
        "409": {description: This token's last one is still running., content: *problem_body}
        "422": *invalid
        default: *problem

  /replays/{replay_id}:
    parameters: [{name: replay_id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getReplay
      summary: Show a replay's progress
      tags: [Jobs]
      responses: &one_job {"200": *job, "404": *missing, default: *problem}
    delete:
      operationId: stopReplay
      summary: Stop a replay
      description: What it has queued is still sent.
      tags: [Jobs]
      responses: *one_job

  /cancellations:
    post:
      operationId: startCancellation
      summary: End unfinished deliveries
      description: With the API key and no `tenant_id`, it is for every tenant.
      tags: [Jobs]
      parameters: [*dry_run]
      requestBody: *selection
      responses: *job_started

  /cancellations/{cancellation_id}:
    parameters: [{name: cancellation_id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getCancellation
      summary: Show a cancellation's progress
      tags: [Jobs]
      responses: *one_job
    delete:
      operationId: stopCancellation
      summary: Stop a cancellation
      tags: [Jobs]
      responses: *one_job

  # Metrics

  /metrics/events:
    get:
      operationId: getEventMetrics
      summary: Count events, by their own time
      tags: [Metrics]
      parameters:
        - &span {$ref: "#/components/parameters/span"}
        - &granularity {$ref: "#/components/parameters/granularity"}
        - name: measures
          in: query
          required: true
          schema: {type: array, items: {type: string, enum: [count, rate]}}
        - name: dimensions
          in: query
          schema: {type: array, items: {type: string, enum: [tenant_id, destination_id, topic]}}
        - &of_tenants {name: "filters[tenant_id]", in: query, schema: *strings}
        - &of_destinations {name: "filters[destination_id]", in: query, schema: *strings}
        - &of_topics {name: "filters[topic]", in: query, schema: *strings}
      responses: &measured
        "200":
          description: A row for each combination of dimensions, and for each bucket of time.
          content: {application/json: {schema: {$ref: "#/components/schemas/Metrics"}}}
        default: *problem

  /metrics/attempts:
    get:
      operationId: getAttemptMetrics
      summary: Measure attempts, by when they ended
      description: Rates are per second, and latencies in milliseconds.
      tags: [Metrics]
      parameters:
        - *span
        - *granularity
        - name: measures
          in: query
          required: true
          schema:
            type: array
            items:
              type: string
              enum: [count, rate, successful_count, successful_rate, failed_count, failed_rate,
                     error_rate, first_attempt_count, retry_count, manual_retry_count,
                     avg_attempt_number, avg_latency, p50_latency, p95_latency, p99_latency]
        - name: dimensions
          in: query
          schema:
            type: array
            items:
              type: string
              enum: [tenant_id, destination_id, topic, destination_type, status, code, manual,
                     attempt_number]
        - *of_tenants
        - *of_destinations
        - *of_topics
        - {name: "filters[destination_type]", in: query, schema: *strings}
        - {name: "filters[status]", in: query, schema: *strings}
        - {name: "filters[code]", in: query, schema: *strings}
        - {name: "filters[manual]", in: query, schema: {type: boolean}}
        - {name: "filters[attempt_number]", in: query, schema: {type: array, items: {type: integer}}}
      responses: *measured

  /metrics:
    servers: [url: /]
    get:
      operationId: scrapeMetrics
      summary: Give this node's own metrics to Prometheus
      tags: [Server]
      security: *operator
      responses:
        "200": {description: Its text format., content: {text/plain: {schema: {type: string}}}}
        default: *problem

  # Dead letters

  /dead-letters:
    get:
      operationId: listDeadLetters
      summary: List dead letters
      tags: [Dead letters]
      security: *operator
      parameters: [*limit, *dir, *next, *prev]
      responses:
        "200":
          description: A page of them, by `created_at`. A body over 64 KiB is left out.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetterPage"}}}
        "422": *invalid
        default: *problem

  /dead-letters/{dead_letter_id}:
    parameters: &in_letter [{name: dead_letter_id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getDeadLetter
      summary: Show a dead letter
      tags: [Dead letters]
      security: *operator
      responses:
        "200":
          description: The letter, whole.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetter"}}}
        "404": *missing
        default: *problem
    delete:
      operationId: deleteDeadLetter
      summary: Remove a dead letter
      tags: [Dead letters]
      security: *operator
      responses: {"200": *done, "404": *missing, default: *problem}

  /dead-letters/{dead_letter_id}/replay:
    parameters: *in_letter
    post:
      operationId: replayDeadLetter
      summary: Publish it
      description: The letter goes once its event is accepted.
      tags: [Dead letters]
      security: *operator
      responses: {"202": *accepted, "404": *missing, "422": *invalid, default: *problem}

  # The server

  /topics:
    get:
      operationId: listTopics
      summary: List the topics that events may have
      tags: [Server]
      responses:
        "200":
          description: None means that any is accepted.
          content: {application/json: {schema: *strings}}
        default: *problem

  /destination-types:
    get:
      operationId: listDestinationTypes
      summary: Describe every type of destination
      tags: [Server]
      responses:
        "200":
          description: Enough to build a form for each.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/TypeDescription"}}
        default: *problem

  /destination-types/{type}:
    parameters:
      - {name: type, in: path, required: true, schema: {$ref: "#/components/schemas/DestinationType"}}
    get:
      operationId: getDestinationType
      summary: Describe one
      tags: [Server]
      responses:
        "200":
          description: Its fields and instructions.
          content: {application/json: {schema: {$ref: "#/components/schemas/TypeDescription"}}}
        "404": *missing
        default: *problem

  /system/backlog:
    get:
      operationId: getBacklog
      summary: Count the unfinished deliveries
      tags: [Server]
      security: *operator
      responses:
        "200":
          description: The counts, up to 30 seconds old.
          content: {application/json: {schema: {$ref: "#/components/schemas/Backlog"}}}
        default: *problem

  /system/destinations:
    get:
      operationId: listWorstDestinations
      summary: Name the destinations that are parked, failing or behind
      tags: [Server]
      security: *operator
      responses:
        "200":
          description: The three groups, up to 30 seconds old.
          content: {application/json: {schema: {$ref: "#/components/schemas/Troubles"}}}
        default: *problem

  /system/nodes:
    get:
      operationId: listNodes
      summary: List the nodes, and the dependencies of the one that answers
      tags: [Server]
      security: *operator
      responses:
        "200":
          description: The one that answers comes first.
          content: {application/json: {schema: {$ref: "#/components/schemas/Nodes"}}}
        default: *problem

  /healthz:
    servers: &also_at_the_root [url: /api/v1, url: /]
    get:
      operationId: checkHealth
      summary: Say whether this node should get traffic
      tags: [Server]
      security: []
      responses: &probed
        "200":
          description: It is healthy, or degraded.
          content: &health {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        "503": {description: It has failed., content: *health}
        default: *problem

  /livez:
    servers: *also_at_the_root
    get:
      operationId: checkLiveness
      summary: Say whether this node should be left running
      tags: [Server]
      security: []
      responses: *probed

  /openapi.json:
    get:
      operationId: getOpenApi
      summary: Describe the API
      tags: [Server]
      security: []
      responses:
        "200": {description: This document., content: {application/json: {schema: {type: object}}}}
        default: *problem
