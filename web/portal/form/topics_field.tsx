import { useState } from "preact/hooks";
import { Checkbox, Field, Segmented, TextArea, TextInput } from "../../shared/components/form";
import { config } from "../../shared/config";
import { useAccount } from "../account";

const SEARCHABLE_FROM = 10;

const SCOPES = [
  { value: "all", label: "All topics" },
  { value: "some", label: "Selected topics" },
];

interface Props {
  value: string[];
  onChange: (topics: string[]) => void;
}

function KnownTopics({ known, value, onChange }: Props & { known: string[] }) {
  const [search, setSearch] = useState("");
  const shown = known.filter((topic) => topic.toLowerCase().includes(search.trim().toLowerCase()));
  const set = (topics: string[], isOn: boolean) =>
    onChange([...value.filter((topic) => !topics.includes(topic)), ...(isOn ? topics : [])]);
  return (
    <>
      {known.length >= SEARCHABLE_FROM && (
        <TextInput
          aria-label="Find a topic"
          placeholder="Find a topic"
          value={search}
          onChange={setSearch}
        />
      )}
      <div class="topics">
        {search && shown.length > 1 && (
          <Checkbox
            checked={shown.every((topic) => value.includes(topic))}
            onChange={(isOn) => set(shown, isOn)}
          >
            <strong>All of these</strong>
          </Checkbox>
        )}
        {shown.map((topic) => (
          <Checkbox
            key={topic}
            checked={value.includes(topic)}
            onChange={(isOn) => set([topic], isOn)}
          >
            {topic}
          </Checkbox>
        ))}
        {!shown.length && <p class="muted">No topic matches.</p>}
      </div>
    </>
  );
}

/** It keeps its own text, so that a line can be empty while it is being typed. */
function TypedTopics({ label, value, onChange }: Props & { label: string }) {
  const [text, setText] = useState(value.join("\n"));
  function change(typed: string) {
    setText(typed);
    onChange(typed.split("\n").flatMap((line) => line.trim() || []));
  }
  const patterns = config.allowsWildcards ? " A * stands for anything, as in user.*" : "";
  return (
    <Field label={label} hint={`One on each line.${patterns}`}>
      {(control) => <TextArea {...control} rows={3} value={text} onChange={change} />}
    </Field>
  );
}

export function TopicsField({ value, error, onChange }: Props & { error?: string }) {
  const known = useAccount().topics;
  const [isAll, setAll] = useState(value.includes("*"));
  const listed = value.filter((topic) => known.includes(topic));
  const typed = value.filter((topic) => !known.includes(topic));
  const [offersTyping] = useState(
    !known.length || config.allowsWildcards || (!isAll && typed.length > 0),
  );
  function chooseScope(scope: string) {
    setAll(scope === "all");
    onChange(scope === "all" ? ["*"] : []);
  }
  return (
    <fieldset class="field" aria-invalid={Boolean(error)} tabIndex={-1}>
      <legend>Topics</legend>
      <Segmented
        label="Topics to send"
        options={SCOPES}
        value={isAll ? "all" : "some"}
        onChange={chooseScope}
      />
      {isAll && <p class="hint">Topics that are added later are included.</p>}
      {!isAll && known.length > 0 && (
        <KnownTopics
          known={known}
          value={listed}
          onChange={(now) => onChange([...now, ...typed])}
        />
      )}
      {!isAll && offersTyping && (
        <TypedTopics
          label={known.length ? "Patterns" : "Topic names"}
          value={typed}
          onChange={(now) => onChange([...listed, ...now])}
        />
      )}
      {error && <p class="problem">{error}</p>}
    </fieldset>
  );
}
