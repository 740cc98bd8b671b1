import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "./icon";

export interface Option<Value extends string = string> {
  value: Value;
  label: string;
}

/** Ties a control to its label, hint and error. */
export interface ControlProps {
  id: string;
  "aria-describedby": string;
  "aria-invalid": boolean;
}

interface FieldProps {
  label: string;
  hint?: ComponentChildren;
  error?: string;
  isOptional?: boolean;
  children: (control: ControlProps) => ComponentChildren;
}

export function Field({ label, hint, error, isOptional, children }: FieldProps) {
  const id = useId();
  return (
    <div class="field">
      <div>
        <label for={id}>{label}</label>
        {isOptional && <span class="muted"> (optional)</span>}
      </div>
      {children({ id, "aria-describedby": `${id}-note`, "aria-invalid": Boolean(error) })}
      <div id={`${id}-note`}>
        {error && <p class="problem">{error}</p>}
        {hint && <p class="hint">{hint}</p>}
      </div>
    </div>
  );
}

interface InputProps extends Partial<ControlProps> {
  value: string;
  onChange: (value: string) => void;
  placeholder?: string;
  "aria-label"?: string;
}

const AS_TYPED = { autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;

export function TextInput({
  onChange,
  type = "text",
  ...rest
}: InputProps & { type?: "text" | "password" | "datetime-local" }) {
  return (
    <input
      {...AS_TYPED}
      {...rest}
      type={type as "text"}
      // Or the browser fills in the user's own password.
      autocomplete={type === "password" ? "new-password" : "off"}
      onInput={(event) => onChange(event.currentTarget.value)}
    />
  );
}

export function TextArea({ onChange, ...rest }: InputProps & { rows: number }) {
  return (
    <textarea {...AS_TYPED} {...rest} onInput={(event) => onChange(event.currentTarget.value)} />
  );
}

export function Select({ options, onChange, ...rest }: InputProps & { options: Option[] }) {
  return (
    <select {...rest} onChange={(event) => onChange(event.currentTarget.value)}>
      {options.map(({ value, label }) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

interface CheckboxProps {
  checked: boolean;
  onChange: (checked: boolean) => void;
  children: ComponentChildren;
}

export function Checkbox({ checked, onChange, children }: CheckboxProps) {
  return (
    <label class="checkbox">
      <input
        type="checkbox"
        checked={checked}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      <span>{children}</span>
    </label>
  );
}

interface ChoiceProps<Value extends string> {
  label: string;
  options: Option<Value>[];
  value: Value;
  onChange: (value: Value) => void;
}

/** Radio buttons that look like one bar. */
export function Segmented<Value extends string>(props: ChoiceProps<Value>) {
  const name = useId();
  return (
    <div class="segmented" role="radiogroup" aria-label={props.label}>
      {props.options.map(({ value, label }) => (
        <label key={value}>
          <input
            type="radio"
            name={name}
            checked={value === props.value}
            onChange={() => props.onChange(value)}
          />
          {label}
        </label>
      ))}
    </div>
  );
}

interface SearchProps {
  label: string;
  value: string;
  onSearch: (text: string) => void;
}

/** Searches on Enter, and when it is emptied. */
export function Search({ label, value, onSearch }: SearchProps) {
  // Not a prop of the input, or each refresh of the page would undo what is being typed.
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (input.current) input.current.value = value;
  }, [value]);
  function submit(event: Event & { currentTarget: HTMLFormElement }) {
    event.preventDefault();
    onSearch(String(new FormData(event.currentTarget).get("text")).trim());
  }
  return (
    <form class="search" onSubmit={submit}>
      <Icon name="search" />
      <input
        {...AS_TYPED}
        type="search"
        name="text"
        aria-label={label}
        placeholder={label}
        ref={input}
        onInput={(event) => event.currentTarget.value || onSearch("")}
      />
    </form>
  );
}
