import { useEffect, useRef, useState } from "preact/hooks";
import { Button } from "../shared/components/button";
import { Field, TextInput } from "../shared/components/form";
import { Card, Heading } from "../shared/components/shell";
import { describeError, Notice } from "../shared/components/states";
import { useAction } from "../shared/load";
import { signIn } from "./session";

export function SignIn({ wasRefused }: { wasRefused: boolean }) {
  const [key, setKey] = useState("");
  const { run, isBusy, error } = useAction();
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => form.current?.querySelector("input")?.focus(), []);
  function submit(event: Event) {
    event.preventDefault();
    run(() => signIn(key.trim()));
  }
  const hint = (
    <>
      It is <code>API_KEY</code> in the server’s settings or, if it was generated, in{" "}
      <code>secrets.env</code> in the data folder.
    </>
  );
  return (
    <div class="sign-in stack">
      <Heading title="Sign in to the console" />
      {wasRefused && !error && <Notice tone="warn">The server did not accept your key.</Notice>}
      <Card>
        <form ref={form} class="stack" onSubmit={submit}>
          <Field label="API key" hint={hint} error={error && describeError(error)}>
            {(control) => <TextInput {...control} type="password" value={key} onChange={setKey} />}
          </Field>
          <Button type="submit" kind="primary" isBusy={isBusy}>
            Sign in
          </Button>
        </form>
      </Card>
    </div>
  );
}
