// One field of a destination type, drawn as its schema says.
import { Button } from "../../shared/components/button";
import {
  Checkbox,
  type ControlProps,
  Field,
  Select,
  TextArea,
  TextInput,
} from "../../shared/components/form";
import type { FormField, Header } from "./draft";

interface Props<Value> {
  field: FormField;
  value: Value;
  /** The server shows only a mask of this, which is kept or replaced whole. */
  isMasked?: boolean;
  error?: string;
  onChange: (value: Value) => void;
}

export function HeadersField({ field, value: headers, error, onChange }: Props<Header[]>) {
  return (
    <fieldset class="field" aria-invalid={Boolean(error)} tabIndex={-1}>
      <legend>
        {field.label} <span class="muted">(optional)</span>
      </legend>
      {headers.map(([name, value], i) => (
        <div key={i} class="header-row">
          <TextInput
            aria-label={`${field.label}: name ${i + 1}`}
            placeholder="Name"
            value={name}
            onChange={(text) => onChange(headers.with(i, [text, value]))}
          />
          <TextInput
            aria-label={`${field.label}: value ${i + 1}`}
            placeholder="Value"
            value={value}
            onChange={(text) => onChange(headers.with(i, [name, text]))}
          />
          <Button
            kind="quiet"
            icon="close"
            label={`Remove ${name || "this header"}`}
            onClick={() => onChange(headers.toSpliced(i, 1))}
          />
        </div>
      ))}
      {error && <p class="problem">{error}</p>}
      <div class="row">
        <Button icon="plus" onClick={() => onChange([...headers, ["", ""]])}>
          Add header
        </Button>
        <p class="hint">{field.description}</p>
      </div>
    </fieldset>
  );
}

function Control({
  field,
  value,
  isMasked,
  onChange,
  control,
}: Props<string> & { control: ControlProps }) {
  const props = { ...control, value, onChange };
  if (isMasked) {
    function replace() {
      onChange("");
      requestAnimationFrame(() => document.getElementById(control.id)?.focus());
    }
    return (
      <div class="header-row">
        <input {...control} readOnly value={value} />
        <Button label={`Replace ${field.label}`} onClick={replace}>
          Replace
        </Button>
      </div>
    );
  }
  if (field.options) {
    return <Select {...props} options={[{ value: "", label: "Choose…" }, ...field.options]} />;
  }
  if (field.key.endsWith("_json")) return <TextArea {...props} rows={5} />;
  return <TextInput {...props} type={field.sensitive ? "password" : "text"} />;
}

export function TypeField(props: Props<string>) {
  const { field, value, error, onChange } = props;
  if (field.type === "checkbox") {
    return (
      <div class="field">
        <Checkbox checked={value === "true"} onChange={(checked) => onChange(String(checked))}>
          {field.label} <span class="hint">{field.description}</span>
        </Checkbox>
        {error && <p class="problem">{error}</p>}
      </div>
    );
  }
  return (
    <Field label={field.label} hint={field.description} error={error} isOptional={!field.required}>
      {(control) => <Control {...props} control={control} />}
    </Field>
  );
}
