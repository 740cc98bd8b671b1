-- The shape of Outpost's log, for writing history in it without an Outpost. Of its indexes, these
-- are the ones that an import can use or be misled by.
CREATE TABLE events (
    id text NOT NULL, tenant_id text NOT NULL, time timestamptz NOT NULL, topic text NOT NULL,
    eligible_for_retry boolean NOT NULL, data text NOT NULL, metadata jsonb NOT NULL,
    matched_destination_ids text[] NOT NULL, PRIMARY KEY (time, id)
) PARTITION BY RANGE (time);
CREATE TABLE events_default PARTITION OF events DEFAULT;
CREATE INDEX ON events (id);
CREATE INDEX ON events (tenant_id, time DESC, id DESC);

CREATE TABLE attempts (
    id text NOT NULL, event_id text NOT NULL, tenant_id text NOT NULL,
    destination_id text NOT NULL, destination_type text NOT NULL, topic text NOT NULL,
    status text NOT NULL, time timestamptz NOT NULL, attempt_number integer NOT NULL,
    manual boolean NOT NULL, code text, response_data text, event_time timestamptz NOT NULL,
    eligible_for_retry boolean NOT NULL, event_data text NOT NULL, event_metadata jsonb NOT NULL,
    PRIMARY KEY (time, id)
) PARTITION BY RANGE (time);
CREATE TABLE attempts_default PARTITION OF attempts DEFAULT;
CREATE INDEX ON attempts (event_id, time DESC, id DESC);
CREATE INDEX ON attempts (tenant_id, destination_id, time DESC, id DESC);
