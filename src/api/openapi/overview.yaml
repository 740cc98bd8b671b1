# The OpenAPI document is this file, paths.yaml and components.yaml, one after another.
openapi: 3.1.0

info:
  title: Postern
  version: "@PROJECT_VERSION@"
  summary: Delivers a platform's events to its customers' webhooks, queues and streams.
  description: |
    A platform publishes *events* for its *tenants*. Each goes to those *destinations* of its tenant
    whose topics and filter match. One event on its way to one destination is a *delivery*, and each
    try is an *attempt*.

    Bodies are JSON, and times are RFC 3339. An id in a path may hold any character if it is
    percent-encoded. `HEAD` works wherever `GET` does. A parameter that is an array may be written
    `a=1&a=2`, `a[]=1&a[]=2` or `a[0]=1&a[1]=2`. Later versions may add fields to any reply.
  license: {name: Apache 2.0, identifier: Apache-2.0}

servers:
  - url: /api/v1

security:
  - apiKey: []
  - tenantToken: []

tags:
  - {name: Publishing, description: Handing events over.}
  - {name: Tenants, description: The platform's customers.}
  - {name: Destinations, description: Where a tenant's events go.}
  - {name: History, description: "Events, their deliveries and their attempts."}
  - {name: Jobs, description: Sending many deliveries again or calling them off.}
  - {name: Metrics, description: Counts and rates over time.}
  - {name: Dead letters, description: Messages from the publish queue that did not become events.}
  - {name: Server, description: What this deployment offers and how it is doing.}

webhooks:
  event:
    post:
      operationId: receiveEvent
      summary: What a webhook destination is sent
      description: The headers are those of the default settings, which can rename or drop them.
      security: []
      parameters:
        - {name: X-Outpost-Event-Id, in: header, schema: {type: string}}
        - {name: X-Outpost-Topic, in: header, schema: {type: string}}
        - {name: X-Outpost-Timestamp, in: header, schema: {$ref: "#/components/schemas/Time"}}
        - name: X-Outpost-Signature
          in: header
          description: "`v0=` and the hex HMAC-SHA256 of the body under each secret, with commas between."
          schema: {type: string}
        - {name: Webhook-Id, in: header, schema: {type: string}}
        - {name: Webhook-Timestamp, in: header, schema: {type: integer}}
        - name: Webhook-Signature
          in: header
          description: As Standard Webhooks specifies.
          schema: {type: string}
      requestBody:
        description: The event's `data`, byte for byte as it was published.
        content: {application/json: {schema: {type: object}}}
      responses:
        2XX: {description: It is delivered.}
        "410": {description: The destination is disabled.}
        default: {description: "The attempt has failed, and is retried."}
