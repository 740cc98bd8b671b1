import { useState } from "preact/hooks";
import { api } from "../../shared/api";
import { now } from "../../shared/clock";
import { Button, CopyButton } from "../../shared/components/button";
import { Code } from "../../shared/components/code";
import { Confirm, Dialog } from "../../shared/components/dialog";
import { Field, Segmented, Select } from "../../shared/components/form";
import { Card } from "../../shared/components/shell";
import { toast } from "../../shared/components/toast";
import { Facts, Time } from "../../shared/components/values";
import { config, type Signature } from "../../shared/config";
import type { Destination } from "../../shared/models";
import { destinationTarget } from "../account";
import { LANGUAGES, type Language, snippetsFor } from "./snippets";

const HOUR_MS = 3_600_000;

const GRACE_HOURS = [
  { value: "0", label: "Not at all" },
  { value: "1", label: "For 1 hour" },
  { value: "24", label: "For 24 hours" },
  { value: "168", label: "For 7 days" },
];

interface Props {
  destination: Destination;
  onClose: () => void;
}

function Rotate({ destination, onClose }: Props) {
  const [hours, setHours] = useState("24");
  async function rotate() {
    // Long ago, since now() may be a little ahead.
    const until = new Date(hours === "0" ? 0 : now() + Number(hours) * HOUR_MS);
    await api.patch(destinationTarget(destination), {
      credentials: { rotate_secret: true, previous_secret_invalid_at: until.toISOString() },
    });
    toast("Secret rotated.");
  }
  return (
    <Confirm
      title="Rotate the signing secret"
      verb="Rotate secret"
      action={rotate}
      onClose={onClose}
    >
      <Field
        label="Keep signing with the present secret too"
        hint="Meanwhile each request carries both signatures, so you can switch without losing any."
      >
        {(control) => (
          <Select {...control} options={GRACE_HOURS} value={hours} onChange={setHours} />
        )}
      </Field>
    </Confirm>
  );
}

function Recipe({ signature }: { signature: Signature }) {
  const { header, headerTemplate, contentTemplate, hash, encoding } = signature;
  const { secretEncoding, secretPrefix } = signature;
  const decoded = `The secret${secretPrefix && ` after ${secretPrefix}`}, from ${secretEncoding}`;
  return (
    <Facts
      of={[
        ["Header", <code key="header">{`${header}: ${headerTemplate}`}</code>],
        ["Signed text", <code key="content">{contentTemplate}</code>],
        ["Signature", `HMAC-${hash.toUpperCase()}, in ${encoding}`],
        ["Key", secretEncoding === "raw" ? "The whole secret" : decoded],
      ]}
    />
  );
}

function Verify({ destination, onClose }: Props) {
  const [language, setLanguage] = useState<Language>("node");
  const snippets = snippetsFor(destination);
  const { own } = config.signing;
  return (
    <Dialog title="Verify signatures" onClose={onClose}>
      <div class="stack verify">
        <p class="muted">
          Check each request before you act on it. Use the body exactly as it arrived, before any
          parsing.
        </p>
        {snippets && (
          <>
            <Segmented
              label="Language"
              options={LANGUAGES}
              value={language}
              onChange={setLanguage}
            />
            <Code what="code" text={snippets[language]} />
          </>
        )}
        {!snippets && (own ? <Recipe signature={own} /> : <p>These requests are not signed.</p>)}
        <div class="row end">
          <Button onClick={onClose}>Close</Button>
        </div>
      </div>
    </Dialog>
  );
}

export function SigningSecret({ destination }: { destination: Destination }) {
  const { secret = "", previous_secret_invalid_at: oldUntil } = destination.credentials;
  const [isShown, setShown] = useState(false);
  const [dialog, setDialog] = useState<"rotate" | "verify" | undefined>(undefined);
  const props = { destination, onClose: () => setDialog(undefined) };
  return (
    <Card title="Signing secret">
      <p class="muted">With this, your server can tell that a request is genuine.</p>
      <div class="secret">
        <code class="grow">{isShown ? secret : "•".repeat(24)}</code>
        <Button kind="quiet" icon="eye" onClick={() => setShown(!isShown)}>
          {isShown ? "Hide" : "Reveal"}
        </Button>
        <CopyButton text={secret} what="secret" />
      </div>
      {oldUntil && Date.parse(oldUntil) > now() && (
        <p>
          Requests are also signed with the previous secret until <Time at={oldUntil} />.
        </p>
      )}
      <div class="row">
        <Button onClick={() => setDialog("verify")}>How to verify</Button>
        <Button icon="retry" onClick={() => setDialog("rotate")}>
          Rotate
        </Button>
      </div>
      {dialog === "rotate" && <Rotate {...props} />}
      {dialog === "verify" && <Verify {...props} />}
    </Card>
  );
}
