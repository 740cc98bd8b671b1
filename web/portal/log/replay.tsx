// Sending again all that has failed since some time, and following that as it goes.
import { useEffect, useState } from "preact/hooks";
import { api, path } from "../../shared/api";
import { ActionButton, Button } from "../../shared/components/button";
import { Confirm } from "../../shared/components/dialog";
import { Checkbox, Field, Select, TextInput } from "../../shared/components/form";
import { describeError, Notice } from "../../shared/components/states";
import { formatCount, plural } from "../../shared/format";
import { reloadAll, useLoad } from "../../shared/load";
import type { Destination, Job } from "../../shared/models";
import { Signal, useSignal } from "../../shared/signal";
import { slot } from "../../shared/storage";
import { useTenantId } from "../account";
import { instantOf, RECENT_OPTIONS, startOfLast } from "./filters";

const PROGRESS_MS = 700;
const SINCE_OPTIONS = [...RECENT_OPTIONS, { value: "", label: "Since a time…" }];

// Kept, so that its progress is still shown after the page is reloaded.
const savedJobId = slot("sessionStorage", "postern.replay");
const jobId = new Signal(savedJobId.get());
jobId.listen(savedJobId.set);

function ReplayDialog({
  destination,
  onClose,
}: {
  destination?: Destination;
  onClose: () => void;
}) {
  const [period, setPeriod] = useState("24h");
  const [time, setTime] = useState("");
  const [withSkipped, setWithSkipped] = useState(true);
  const since = startOfLast(period) ?? instantOf(time);
  const selection = {
    tenant_id: useTenantId(),
    destination_id: destination?.id,
    time: { gte: since },
    states: withSkipped ? ["failed", "skipped"] : ["failed"],
  };
  const preview = useLoad(
    async () => (since ? api.post<{ count: number }>("/replays?dry_run=true", selection) : null),
    [period, time, withSkipped],
  );

  function forecast(): string {
    if (!since) return "Choose a time.";
    if (preview.error) return `They could not be counted. ${describeError(preview.error)}`;
    if (!preview.data) return "Counting…";
    const { count } = preview.data;
    return count
      ? `${plural(count, "delivery", "deliveries")} will be sent again.`
      : "There is nothing to replay.";
  }
  const start = async () => jobId.set((await api.post<Job>("/replays", selection)).id);

  return (
    <Confirm
      title="Replay failed events"
      verb="Replay"
      isDisabled={!since || preview.data?.count === 0}
      action={start}
      onClose={onClose}
    >
      <p class="muted">
        Events that have run out of retries go again to{" "}
        {destination ? "this destination" : "each enabled destination that missed them"}. Those that
        are still being retried carry on as they are.
      </p>
      <Field label="Events from">
        {(control) => (
          <Select {...control} options={SINCE_OPTIONS} value={period} onChange={setPeriod} />
        )}
      </Field>
      {!period && (
        <Field label="Since">
          {(control) => (
            <TextInput {...control} type="datetime-local" value={time} onChange={setTime} />
          )}
        </Field>
      )}
      <Checkbox checked={withSkipped} onChange={setWithSkipped}>
        Include events that were skipped while disabled
      </Checkbox>
      <p role="status">
        <strong>{forecast()}</strong>
      </p>
    </Confirm>
  );
}

/** For one destination, or else for all. */
export function ReplayButton({ destination }: { destination?: Destination }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button icon="retry" onClick={() => setOpen(true)}>
        Replay failed
      </Button>
      {isOpen && <ReplayDialog destination={destination} onClose={() => setOpen(false)} />}
    </>
  );
}

function Running({ job: { id, done, total } }: { job: Job }) {
  const stop = (
    <ActionButton action={() => api.delete(path`/replays/${id}`)} done="Replay stopped.">
      Stop
    </ActionButton>
  );
  return (
    <Notice tone="info" title="Replaying." action={stop}>
      {formatCount(done)} {total !== null && `of ${formatCount(total)} `}queued.
      <progress aria-label="Replay" {...(total !== null && { value: done, max: total })} />
    </Notice>
  );
}

export function ReplayProgress() {
  const id = useSignal(jobId);
  const { data: job } = useLoad(
    async () => (id ? api.get<Job>(path`/replays/${id}`) : null),
    [id],
    (latest) => (latest?.status === "running" ? PROGRESS_MS : undefined),
  );
  const isOver = job ? job.status !== "running" : false;
  useEffect(() => {
    if (isOver) reloadAll();
  }, [isOver]);

  if (!job) return null;
  if (!isOver) return <Running job={job} />;
  const title = job.status === "completed" ? "Replay complete." : "Replay stopped.";
  return (
    <Notice
      tone="good"
      title={title}
      action={<Button onClick={() => jobId.set(null)}>Dismiss</Button>}
    >
      {plural(job.done, "delivery was", "deliveries were")} queued to be sent again.
    </Notice>
  );
}
