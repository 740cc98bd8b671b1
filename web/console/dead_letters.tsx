// Messages from the publish queue that did not become events.
import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, api, path } from "../shared/api";
import { Button } from "../shared/components/button";
import { Code, JsonView } from "../shared/components/code";
import { Confirm } from "../shared/components/dialog";
import { Card, Heading } from "../shared/components/shell";
import { Async, Empty, ErrorNotice } from "../shared/components/states";
import { type Column, Table, usePages } from "../shared/components/table";
import { toast } from "../shared/components/toast";
import { Badge, Facts, Id, Time } from "../shared/components/values";
import { formatCount, plural, sentence } from "../shared/format";
import { REFRESH_MS, useAction, useLoad } from "../shared/load";
import type { Listing, Strings } from "../shared/models";
import { navigate } from "../shared/router";
import { PagedList } from "./paged_list";

const LIST = "/dead-letters";

interface DeadLetter {
  id: string;
  created_at: string;
  status: "dead" | "redelivering";
  reason: string;
  error: string;
  source: string;
  message_id?: string;
  attributes: Strings;
  size: number;
  body?: string;
  body_base64?: string;
}

interface Published {
  id: string;
  duplicate: boolean;
  unmatched_reason?: string;
}

const pathOf = (id: string) => path`/dead-letters/${id}`;
const replay = (id: string) => api.post<Published>(`${pathOf(id)}/replay`);

function StatusBadge({ of: { status } }: { of: DeadLetter }) {
  return status === "dead" ? (
    <Badge tone="bad">Dead</Badge>
  ) : (
    <Badge tone="warn">Redelivering</Badge>
  );
}

const COLUMNS: Column<DeadLetter>[] = [
  { title: "Error", class: "grow prose", cell: ({ error }) => sentence(error) },
  { title: "State", class: "number", cell: (letter) => <StatusBadge of={letter} /> },
  { title: "Source", class: "wide", cell: ({ source }) => source },
  {
    title: "Kept",
    class: "number wide",
    cell: ({ created_at }) => <Time at={created_at} isRelative />,
  },
];

/** Oldest first. */
async function* eachId(): AsyncGenerator<string> {
  let next: string | undefined;
  do {
    const page = await api.get<Listing<DeadLetter>>(LIST, { dir: "asc", next });
    yield* page.models.map(({ id }) => id);
    next = page.pagination.next ?? undefined;
  } while (next);
}

/** False if the message is still no good. A fault that the next would meet too is thrown. */
async function tryReplay(id: string): Promise<boolean> {
  try {
    await replay(id);
    return true;
  } catch (error) {
    if (error instanceof ApiError && [400, 404, 413, 422, 429].includes(error.status)) return false;
    throw error;
  }
}

function ReplayAll({ onClose }: { onClose: () => void }) {
  const [progress, setProgress] = useState("");
  const isOpen = useRef(true);
  useEffect(
    () => () => {
      isOpen.current = false;
    },
    [],
  );

  async function replayAll() {
    let [replayed, refused] = [0, 0];
    const tally = () =>
      `${plural(replayed, "letter")} replayed${refused ? `, ${formatCount(refused)} refused again` : ""}.`;
    for await (const id of eachId()) {
      if (!isOpen.current) break;
      if (await tryReplay(id)) replayed++;
      else refused++;
      setProgress(tally());
    }
    toast(tally());
  }
  return (
    <Confirm
      title="Replay all dead letters?"
      verb="Replay all"
      action={replayAll}
      onClose={onClose}
    >
      <p>
        Each is published again, oldest first, and removed once accepted. Any that is still refused
        stays here.
      </p>
      {progress && <p class="muted">{progress}</p>}
    </Confirm>
  );
}

export function DeadLettersPage() {
  const pages = usePages<DeadLetter>(LIST, {}, { refreshMs: REFRESH_MS });
  const [isReplaying, setReplaying] = useState(false);
  const replayButton = (
    <Button icon="retry" onClick={() => setReplaying(true)}>
      Replay all
    </Button>
  );
  return (
    <>
      <Heading title="Dead letters" actions={Boolean(pages.data?.models.length) && replayButton}>
        Messages from the publish queue that did not become events
      </Heading>
      <PagedList
        of={pages}
        ifEmpty={
          <Empty title="No dead letters" icon="check">
            A message that cannot be published is kept here, to be replayed.
          </Empty>
        }
      >
        {(models) => (
          <Table
            label="Dead letters"
            columns={COLUMNS}
            rows={models}
            keyOf={({ id }) => id}
            linkOf={({ id }) => pathOf(id)}
          />
        )}
      </PagedList>
      {isReplaying && <ReplayAll onClose={() => setReplaying(false)} />}
    </>
  );
}

function Letter({ of }: { of: DeadLetter }) {
  const attributes = Object.entries(of.attributes);
  return (
    <div class="columns">
      <Card title="Why it was refused">
        <p>{sentence(of.error)}</p>
        <Facts
          of={[
            ["Id", <Id key="id" value={of.id} what="dead letter id" />],
            ["Kept", <Time key="kept" at={of.created_at} />],
            ["Source", of.source],
            ["Message id", of.message_id],
            ["Size", plural(of.size, "byte")],
          ]}
        />
        {attributes.length > 0 && <h3>Attributes</h3>}
        {attributes.length > 0 && <Facts of={attributes} />}
      </Card>
      <Card title={of.body_base64 ? "Message, in base64" : "Message"}>
        {of.body_base64 ? (
          <Code what="message" text={of.body_base64} />
        ) : (
          <JsonView what="message" text={of.body ?? ""} />
        )}
      </Card>
    </div>
  );
}

function describePublished({ id, duplicate, unmatched_reason }: Published): string {
  if (duplicate) return `The event ${id} had been published already.`;
  const unmatched = unmatched_reason?.replaceAll("_", " ");
  return `Published as ${id}${unmatched ? `, but sent nowhere: ${unmatched}` : ""}.`;
}

export function DeadLetterPage({ id }: { id: string }) {
  const letter = useLoad(() => api.get<DeadLetter>(pathOf(id)), [id]);
  const replaying = useAction();
  const [isDeleting, setDeleting] = useState(false);
  function leave(news: string) {
    toast(news);
    navigate(LIST, "replace");
  }
  const actions = (
    <>
      <Button onClick={() => setDeleting(true)}>Delete</Button>
      <Button
        kind="primary"
        icon="retry"
        isBusy={replaying.isBusy}
        onClick={() => replaying.run(async () => leave(describePublished(await replay(id))))}
      >
        Replay
      </Button>
    </>
  );
  return (
    <>
      <Heading
        title="Dead letter"
        back={{ to: LIST, label: "Dead letters" }}
        badge={letter.data && <StatusBadge of={letter.data} />}
        actions={letter.data && actions}
      />
      <ErrorNotice error={replaying.error} />
      <Async of={letter}>{(found) => <Letter of={found} />}</Async>
      {isDeleting && (
        <Confirm
          title="Delete this dead letter?"
          verb="Delete"
          isDangerous
          action={() => api.delete(pathOf(id)).then(() => leave("The dead letter was deleted."))}
          onClose={() => setDeleting(false)}
        >
          <p>It can then no longer be replayed from here.</p>
        </Confirm>
      )}
    </>
  );
}
