// The API's replies, as docs/api.md describes them. Times are RFC 3339.

export type Strings = Record<string, string>;

export interface Listing<T> {
  models: T[];
  pagination: { next: string | null; prev: string | null };
  count?: number;
}

interface Pausable {
  paused_at?: string;
  paused_by?: "operator" | "tenant";
}

export interface Tenant extends Pausable {
  id: string;
  destinations_count: number;
  topics: string[];
  metadata?: Strings;
  created_at: string;
}

export interface Health {
  backlog: number;
  backlog_truncated: boolean;
  oldest_waiting_at: string | null;
  last_success_at: string | null;
  consecutive_failures: number;
  paused: boolean;
  circuit_breaker: "off" | "closed" | "open";
  next_probe_at?: string | null;
}

export interface Destination extends Pausable {
  id: string;
  tenant_id: string;
  type: string;
  topics: string[];
  config: Strings;
  credentials: Strings;
  metadata?: Strings;
  target: string;
  created_at: string;
  disabled_at: string | null;
  health?: Health;
}

export interface PublishedEvent {
  id: string;
  tenant_id: string;
  topic: string;
  time: string;
  matched_destination_ids: string[];
  skipped_destination_ids?: string[];
  eligible_for_retry: boolean;
  ordering_key?: string;
  deliver_at?: string;
  metadata?: Strings;
}

export interface Attempt {
  id: string;
  tenant_id: string;
  event_id: string;
  destination_id: string;
  destination_type: string;
  status: "success" | "failed";
  time: string;
  code?: string;
  cause?: string;
  /** Null for one that was imported without it. */
  latency_ms: number | null;
  attempt_number: number;
  manual: boolean;
  response_data?: Record<string, unknown>;
  event?: Pick<PublishedEvent, "id" | "topic" | "time" | "metadata">;
}

export type DeliveryState =
  "queued" | "scheduled" | "retrying" | "delivered" | "failed" | "skipped" | "cancelled";

export interface Delivery {
  destination_id: string;
  state: DeliveryState;
  reason: string | null;
  next_attempt_at: string | null;
}

export interface Job {
  id: string;
  status: "running" | "completed" | "stopped";
  total: number | null;
  done: number;
}
