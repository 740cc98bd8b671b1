import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "../../shared/components/button";
import { Field, TextArea, TextInput } from "../../shared/components/form";
import { Card } from "../../shared/components/shell";
import { Notice } from "../../shared/components/states";
import { config } from "../../shared/config";
import { useAction } from "../../shared/load";
import type { DestinationType } from "../account";
import {
  bodyOf,
  checkDraft,
  type Draft,
  draftOf,
  type EditableDestination,
  type FormField,
  fieldsOf,
  type Header,
  type Problems,
} from "./draft";
import { ELSEWHERE, problemsOf } from "./problems";
import { TopicsField } from "./topics_field";
import { HeadersField, TypeField } from "./type_field";

const FILTER_EXAMPLE = '{\n  "data": { "amount": { "$gte": 100 } }\n}';
const FILTER_HINT =
  "Only events that match are sent. Write it in the shape of the event (id, topic, time, " +
  "metadata, data), with plain values or $eq, $neq, $gt, $gte, $lt, $lte, $in, $nin, " +
  "$startsWith, $endsWith, $exist, $or, $and and $not.";

interface Props {
  type: DestinationType;
  saved?: EditableDestination;
  /** On the button that saves. */
  verb: string;
  save: (body: string) => Promise<void>;
}

/** Holds only what has been edited, so that the rest follows what the server has. */
function useDraft({ type, saved, save }: Props, fields: FormField[]) {
  const [edits, setEdits] = useState<Draft>({});
  const [problems, setProblems] = useState<Problems>({});
  const [refusals, setRefusals] = useState(0);
  const start = draftOf(fields, saved);
  const draft = { ...start, ...edits };

  function refuse(found: Problems) {
    setProblems(found);
    setRefusals((count) => count + 1);
  }
  const action = useAction((error) => refuse(problemsOf(error, fields)));

  function submit(event: Event) {
    event.preventDefault();
    const found = checkDraft(fields, draft);
    if (Object.keys(found).length) return refuse(found);
    setProblems({});
    action.run(() => save(bodyOf(type, draft, saved && start)));
  }

  /** The props of the control for that path. */
  function bind<Value extends Draft[string]>(path: string) {
    return {
      value: draft[path] as Value,
      error: problems[path],
      onChange(value: Value) {
        setEdits((old) => ({ ...old, [path]: value }));
        setProblems(({ [path]: _, ...others }) => others);
      },
    };
  }

  // Once a save has been read back, the server's word replaces what was typed.
  useLayoutEffect(() => setEdits({}), [JSON.stringify(start)]);

  const isMasked = ({ path, sensitive }: FormField) =>
    Boolean(saved && sensitive && start[path]) && !(path in edits);
  return { bind, submit, isMasked, refusals, problem: problems[ELSEWHERE], isBusy: action.isBusy };
}

export function DestinationForm(props: Props) {
  const fields = fieldsOf(props.type);
  const { bind, submit, isMasked, refusals, problem, isBusy } = useDraft(props, fields);
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    form.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus();
  }, [refusals]);

  const { error: nameError, ...name } = bind<string>("name");
  const { error: filterError, ...filter } = bind<string>("filter");
  return (
    <form ref={form} class="stack" onSubmit={submit}>
      <Card title="Where to send">
        {fields.map((field) =>
          field.type === "key_value_map" ? (
            <HeadersField key={field.path} field={field} {...bind<Header[]>(field.path)} />
          ) : (
            <TypeField
              key={field.path}
              field={field}
              isMasked={isMasked(field)}
              {...bind<string>(field.path)}
            />
          ),
        )}
        <Field label="Name" hint="To tell it from your others." error={nameError} isOptional>
          {(control) => <TextInput {...control} {...name} />}
        </Field>
      </Card>
      <Card title="What to send">
        <TopicsField {...bind<string[]>("topics")} />
        {config.portal.offersFilter && (
          <Field label="Filter" hint={FILTER_HINT} error={filterError} isOptional>
            {(control) => (
              <TextArea {...control} {...filter} rows={5} placeholder={FILTER_EXAMPLE} />
            )}
          </Field>
        )}
      </Card>
      {problem && <Notice tone="bad">{problem}</Notice>}
      <div class="row end">
        <Button type="submit" kind="primary" isBusy={isBusy}>
          {props.verb}
        </Button>
      </div>
    </form>
  );
}
