import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../shared/api";
import { ActionButton, Button } from "../../shared/components/button";
import { Confirm } from "../../shared/components/dialog";
import { Card } from "../../shared/components/shell";
import { toast } from "../../shared/components/toast";
import { plural } from "../../shared/format";
import type { Destination } from "../../shared/models";
import { navigate } from "../../shared/router";
import { destinationTarget } from "../account";
import { DestinationForm } from "../form/destination_form";
import type { EditableDestination } from "../form/draft";
import { nameOf, useType } from "./labels";
import { Instructions } from "./new";

const SWITCHES = {
  pause: { label: "Pause", done: "Deliveries paused." },
  resume: { label: "Resume", done: "Deliveries resumed." },
  enable: { label: "Enable", done: "Destination enabled." },
};

interface Props {
  destination: Destination;
}

export function SwitchButton({ destination, to }: Props & { to: keyof typeof SWITCHES }) {
  const action = () => api.put(`${destinationTarget(destination)}/${to}`);
  return (
    <ActionButton action={action} done={SWITCHES[to].done}>
      {SWITCHES[to].label}
    </ActionButton>
  );
}

function Control(props: { title: string; button: ComponentChildren; children: ComponentChildren }) {
  return (
    <div class="control">
      <div class="grow">
        <h3>{props.title}</h3>
        <p class="hint">{props.children}</p>
      </div>
      {props.button}
    </div>
  );
}

function Disable({ destination, onClose }: Props & { onClose: () => void }) {
  async function disable() {
    await api.put(`${destinationTarget(destination)}/disable`);
    toast("Destination disabled.");
  }
  return (
    <Confirm title="Disable this destination?" verb="Disable" action={disable} onClose={onClose}>
      <p>Its events will be skipped, and are sent later only if you replay them.</p>
    </Confirm>
  );
}

function Delete({ destination, onClose }: Props & { onClose: () => void }) {
  const backlog = destination.health?.backlog;
  const atLeast = destination.health?.backlog_truncated ? "at least " : "";
  async function remove() {
    await api.delete(destinationTarget(destination));
    toast("Destination deleted.");
    navigate("/", "replace");
  }
  return (
    <Confirm
      title="Delete this destination?"
      verb="Delete"
      isDangerous
      action={remove}
      onClose={onClose}
    >
      <p>
        <strong>{nameOf(destination)}</strong> will get no more events
        {backlog ? `, and ${atLeast}${plural(backlog, "pending event")} will be cancelled` : ""}.
        This cannot be undone.
      </p>
    </Confirm>
  );
}

function Controls({ destination }: Props) {
  const { paused_by, disabled_at } = destination;
  const [dialog, setDialog] = useState<"disable" | "delete" | undefined>(undefined);
  const props = { destination, onClose: () => setDialog(undefined) };
  const pause = paused_by !== "operator" && (
    <SwitchButton destination={destination} to={paused_by ? "resume" : "pause"} />
  );
  const disable = disabled_at ? (
    <SwitchButton destination={destination} to="enable" />
  ) : (
    <Button onClick={() => setDialog("disable")}>Disable</Button>
  );
  const remove = (
    <Button kind="danger" onClick={() => setDialog("delete")}>
      Delete
    </Button>
  );
  return (
    <Card title="Stop deliveries">
      <Control title="Pause" button={pause}>
        Events are held, and sent when you resume.
      </Control>
      <Control title="Disable" button={disable}>
        Events are skipped. You can replay them later.
      </Control>
      <Control title="Delete" button={remove}>
        Removes it for good. Its log stays.
      </Control>
      {dialog === "disable" && <Disable {...props} />}
      {dialog === "delete" && <Delete {...props} />}
    </Card>
  );
}

export function Settings({ destination }: { destination: EditableDestination }) {
  const type = useType(destination.type);
  async function save(body: string) {
    await api.patch(destinationTarget(destination), body);
    toast("Changes saved.");
  }
  return (
    <div class="with-aside">
      {type && <DestinationForm type={type} saved={destination} verb="Save changes" save={save} />}
      <div class="stack">
        <Controls destination={destination} />
        {type && <Instructions type={type} />}
      </div>
    </div>
  );
}
