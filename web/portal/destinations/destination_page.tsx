// The frame that a destination's tabs share: its name, its state, and what can be done about it.
import { api } from "../../shared/api";
import { ActionButton } from "../../shared/components/button";
import { Heading, Tabs } from "../../shared/components/shell";
import { Async, Notice } from "../../shared/components/states";
import { Time } from "../../shared/components/values";
import { plural } from "../../shared/format";
import { memberText } from "../../shared/json";
import { useLoad } from "../../shared/load";
import type { Destination, PublishedEvent } from "../../shared/models";
import { Link, navigate, type Route, Routes } from "../../shared/router";
import { destinationTarget, useTenantId } from "../account";
import type { EditableDestination } from "../form/draft";
import { AttemptBrowser } from "../log/attempts";
import { EventBrowser, eventPageOf } from "../log/events";
import { ReplayButton } from "../log/replay";
import { nameOf, pageOf, StatusBadge, useType } from "./labels";
import { Overview, SLOW_REFRESH_MS } from "./overview";
import { Settings, SwitchButton } from "./settings";

async function loadDestination(target: string): Promise<EditableDestination> {
  const text = await api.getText(target);
  return { ...JSON.parse(text), filter: memberText(text, "filter") ?? "" };
}

function Trouble({ destination }: { destination: Destination }) {
  const { disabled_at, paused_by, health, id } = destination;
  if (disabled_at) {
    const enable = <SwitchButton destination={destination} to="enable" />;
    return (
      <Notice tone="neutral" title="This destination is disabled." action={enable}>
        Since <Time at={disabled_at} />, its events have been skipped. You can replay them once it
        is enabled.
      </Notice>
    );
  }
  if (paused_by) {
    const resume = paused_by === "tenant" && <SwitchButton destination={destination} to="resume" />;
    const who = paused_by === "tenant" ? "you resume" : "your provider resumes";
    return (
      <Notice tone="warn" title="Deliveries are paused." action={resume}>
        Events are held until {who} them. {health?.backlog_truncated && "At least "}
        {plural(health?.backlog ?? 0, "is", "are")} waiting.
      </Notice>
    );
  }
  if (!health?.consecutive_failures) return null;
  const failures = (
    <Link class="button" to={`${pageOf(id)}/deliveries?status=failed`}>
      See why
    </Link>
  );
  const count = health.consecutive_failures;
  const title = count === 1 ? "The last attempt" : `The last ${plural(count, "attempt")}`;
  return (
    <Notice tone="bad" title={`${title} failed.`} action={failures}>
      {health.circuit_breaker === "open" && "Events are held until it can be reached. "}
      {health.next_probe_at && (
        <>
          It will be tried again <Time at={health.next_probe_at} isRelative />.
        </>
      )}
    </Notice>
  );
}

function Actions({ destination }: { destination: Destination }) {
  async function sendTest() {
    const event = await api.post<PublishedEvent>(`${destinationTarget(destination)}/test`);
    navigate(eventPageOf(event.id));
  }
  if (destination.disabled_at) return null;
  return (
    <>
      <ReplayButton destination={destination} />
      <ActionButton icon="send" action={sendTest} done="Test event sent.">
        Send test event
      </ActionButton>
    </>
  );
}

function Loaded({ destination }: { destination: EditableDestination }) {
  const page = pageOf(destination.id);
  const name = nameOf(destination);
  const type = useType(destination.type);
  const tabs = [
    { to: page, label: "Overview" },
    { to: `${page}/events`, label: "Events" },
    { to: `${page}/deliveries`, label: "Attempts" },
    { to: `${page}/settings`, label: "Settings" },
  ];
  const routes: Route[] = [
    ["/destinations/:id/events", (id) => <EventBrowser destinationId={id} />],
    [
      "/destinations/:id/deliveries(?:/.*)?",
      (id) => <AttemptBrowser base={`${page}/deliveries`} destinationId={id} />,
    ],
    ["/destinations/:id/settings", () => <Settings destination={destination} />],
  ];
  return (
    <>
      <Heading
        title={name}
        back={{ to: "/", label: "Destinations" }}
        badge={<StatusBadge of={destination} />}
        actions={<Actions destination={destination} />}
      >
        {type?.label ?? destination.type}
        {name !== destination.target && ` · ${destination.target}`}
      </Heading>
      <Trouble destination={destination} />
      <Tabs label="Destination" tabs={tabs} />
      <Routes routes={routes} otherwise={<Overview destination={destination} />} />
    </>
  );
}

export function DestinationPage({ id }: { id: string }) {
  const target = destinationTarget({ tenant_id: useTenantId(), id });
  const destination = useLoad(() => loadDestination(target), [target], SLOW_REFRESH_MS);
  return <Async of={destination}>{(loaded) => <Loaded destination={loaded} />}</Async>;
}
