// The routes under /system, as docs/api.md describes them.
import { api } from "../shared/api";

export interface Backlog {
  as_of: string;
  size: number;
  in_progress: number;
  due: number;
  later: number;
  blocked: number;
  truncated: boolean;
  oldest_accepted_at: string | null;
}

export interface TroubledDestination {
  tenant_id: string;
  id: string;
  target: string;
  reason: string;
  since: string;
  consecutive_failures: number;
  backlog: number;
  backlog_truncated: boolean;
  last_failure: { event_id: string; code: string; cause: string } | null;
}

export const TROUBLES = ["parked", "failing", "behind"] as const;
export type Trouble = (typeof TROUBLES)[number];
export type Troubles = Record<Trouble, { count: number; worst: TroubledDestination[] }>;

export type Status = "healthy" | "degraded" | "failed";

export interface ServerNode {
  id: string;
  name: string;
  self: boolean;
  silent: boolean;
  reported_at: string;
  report: {
    service: string;
    version: string;
    started_at: string;
    status: Status;
    workers: Record<string, { status: Status }>;
  };
}

export interface Dependency {
  name: string;
  status: Status;
}

export interface Deployment {
  nodes: ServerNode[];
  complete: boolean;
  dependencies: Dependency[];
}

export const loadBacklog = () => api.get<Backlog>("/system/backlog");
export const loadTroubles = () => api.get<Troubles>("/system/destinations");
export const loadNodes = () => api.get<Deployment>("/system/nodes");
