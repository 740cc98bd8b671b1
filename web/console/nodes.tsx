import { Card, Heading } from "../shared/components/shell";
import { Async, Notice, type Tone } from "../shared/components/states";
import { type Column, Table } from "../shared/components/table";
import { Badge, Time } from "../shared/components/values";
import { plural } from "../shared/format";
import { REFRESH_MS, useLoad } from "../shared/load";
import { Link } from "../shared/router";
import {
  type Dependency,
  type Deployment,
  loadNodes,
  type ServerNode,
  type Status,
} from "./system";

const STATUSES: Record<Status | "silent", [label: string, tone: Tone]> = {
  healthy: ["Healthy", "good"],
  degraded: ["Degraded", "warn"],
  failed: ["Failed", "bad"],
  silent: ["Silent", "bad"],
};

const DEPENDENCIES: Record<string, [label: string, use: string, ifUnwell: string]> = {
  sqlite: ["SQLite", "Holds the records.", "The store cannot be written, so events are refused."],
  postgresql: [
    "PostgreSQL",
    "Holds the records.",
    "PostgreSQL is unavailable, so events are refused.",
  ],
  redis: ["Redis", "Holds the schedule.", "Redis cannot be reached. Deliveries go on without it."],
  "publish-queue": [
    "Publish queue",
    "Brings events in.",
    "The publish queue cannot be read. Its messages wait with the broker.",
  ],
  "disk-space": ["Disk space", "", "The disk is nearly full, so events are refused."],
};

/** The workers that are left out have the same health as one of these. */
const FAULTS: Record<string, string> = {
  "http-server": "Shutting down.",
  store: "Cannot write to the store.",
  "deliverymq-consumer": "Has stopped delivering.",
  "disk-space": "Low on disk space.",
  redis: "Cannot reach Redis.",
  "publishmq-consumer": "Cannot read the publish queue.",
};

function StatusBadge({ of }: { of: keyof typeof STATUSES }) {
  const [label, tone] = STATUSES[of];
  return <Badge tone={tone}>{label}</Badge>;
}

const statusOf = (node: ServerNode) => (node.silent ? "silent" : node.report.status);

function describeNode({ silent, self, report }: ServerNode): string {
  if (silent) return "It has stopped reporting, and may have crashed.";
  const faults = Object.entries(report.workers).filter(([, { status }]) => status !== "healthy");
  const text = faults.flatMap(([name]) => FAULTS[name] ?? []).join(" ");
  return text || (self ? "Serves this page." : "");
}

function describeDependency({ name, status }: Dependency): string {
  return DEPENDENCIES[name]?.[status === "healthy" ? 1 : 2] ?? "";
}

const NODE_COLUMNS: Column<ServerNode>[] = [
  {
    title: "Node",
    class: "grow prose",
    cell: (node) => (
      <>
        <div>{node.name}</div>
        <div class="muted">{describeNode(node)}</div>
      </>
    ),
  },
  { title: "Role", cell: ({ report }) => report.service },
  { title: "Version", class: "wide", cell: ({ report }) => report.version },
  {
    title: "Started",
    class: "wide",
    cell: ({ report }) => <Time at={report.started_at} isRelative />,
  },
  { title: "Reported", class: "wide", cell: (node) => <Time at={node.reported_at} isRelative /> },
  { title: "Health", class: "number", cell: (node) => <StatusBadge of={statusOf(node)} /> },
];

const DEPENDENCY_COLUMNS: Column<Dependency>[] = [
  {
    title: "Service",
    class: "grow prose",
    cell: (dependency) => (
      <>
        <div>{DEPENDENCIES[dependency.name]?.[0] ?? dependency.name}</div>
        <div class="muted">{describeDependency(dependency)}</div>
      </>
    ),
  },
  { title: "Health", class: "number", cell: ({ status }) => <StatusBadge of={status} /> },
];

export function NodesPage() {
  const deployment = useLoad(loadNodes, [], REFRESH_MS);
  return (
    <>
      <Heading title="Nodes">Each reports its health at least once a minute</Heading>
      <Async of={deployment}>
        {({ nodes, complete, dependencies }) => (
          <>
            {!complete && (
              <Notice tone="warn">The other nodes cannot be listed without PostgreSQL.</Notice>
            )}
            <Card isFlush>
              <Table label="Nodes" columns={NODE_COLUMNS} rows={nodes} keyOf={({ id }) => id} />
            </Card>
            <Card title="Dependencies" isFlush>
              <Table
                label="Dependencies"
                columns={DEPENDENCY_COLUMNS}
                rows={dependencies}
                keyOf={({ name }) => name}
              />
            </Card>
          </>
        )}
      </Async>
    </>
  );
}

function describeTrouble({ nodes, dependencies }: Deployment): string {
  const lost = dependencies.filter(({ status }) => status !== "healthy");
  if (lost.length) return lost.map(describeDependency).join(" ");
  const unwell = nodes.filter((node) => statusOf(node) !== "healthy").length;
  return unwell ? `${plural(unwell, "node is", "nodes are")} not healthy.` : "";
}

/** Nothing while all is well. */
export function NodesNotice({ of }: { of: Deployment }) {
  const trouble = describeTrouble(of);
  return trouble ? (
    <Notice tone="bad" action={<Link to="/nodes">See the nodes</Link>}>
      {trouble}
    </Notice>
  ) : null;
}
