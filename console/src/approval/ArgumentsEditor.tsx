import { useId, useState } from "react";
import { formatJson, isRecord, parseJson } from "../api/json";
import { escapeOf, hasHidden, Revealed } from "../content/Revealed";
import { Button } from "../ui/Button";
import { type Field, fieldsOf } from "./schema";

type Args = Record<string, unknown>;

interface Props {
  title?: string;
  initial: Args;
  schema: Args | null | undefined;
  /** From the server, each starting with its JSON path. */
  problems: string[];
  /** Null while what is typed is not valid JSON. */
  onChange: (args: Args | null) => void;
}

/** A field that nobody touches keeps its value exactly. */
export function ArgumentsEditor({ title = "Arguments", initial, schema, problems, onChange }: Props) {
  const [args, setArgs] = useState(initial);
  const [unreadable, setUnreadable] = useState<string[]>([]);
  const [fields, setFields] = useState(() => fieldsOf(initial, schema));
  const [json, setJson] = useState(fields.length ? null : editableJson(initial));

  function change(next: Args, faulty: string[]) {
    setArgs(next);
    setUnreadable(faulty);
    onChange(faulty.length ? null : next);
  }

  function changeField(name: string, read: () => unknown) {
    const others = unreadable.filter((one) => one !== name);
    try {
      const entries = Object.entries({ ...args, [name]: read() });
      change(Object.fromEntries(entries.filter(([, value]) => value !== undefined)), others);
    } catch {
      change(args, [...others, name]);
    }
  }

  function changeJson(text: string) {
    setJson(text);
    const parsed = tryParse(text);
    if (isRecord(parsed)) change(parsed, []);
    else change(args, [""]);
  }

  function switchView() {
    setFields(fieldsOf(args, schema));
    setJson(json === null ? editableJson(args) : null);
  }

  const isOwn = (problem: string, field: Field) => problem.split(/[:[]/)[0]?.split(".")[1] === field.name;
  const general = problems.filter(
    (problem) => json !== null || !fields.some((field) => isOwn(problem, field)),
  );
  return (
    <div className="space-y-2">
      <div className="flex min-h-7 items-center justify-between">
        <span className="caption">{title}</span>
        <Button
          look="quiet"
          small
          className="-mr-2 text-xs"
          disabled={unreadable.length > 0}
          onClick={switchView}
        >
          {json === null ? "Edit as JSON" : "Edit as fields"}
        </Button>
      </div>
      {json === null ? (
        fields.map((field) => (
          <FieldInput
            key={field.name}
            field={field}
            value={Object.hasOwn(args, field.name) ? args[field.name] : undefined}
            problem={
              unreadable.includes(field.name)
                ? `This is not ${field.type === "number" ? "a number" : "valid JSON"}.`
                : problems.find((one) => isOwn(one, field))?.replace(/^\S+ /, "")
            }
            onChange={(read) => changeField(field.name, read)}
          />
        ))
      ) : (
        <textarea
          aria-label="Arguments as JSON"
          aria-invalid={unreadable.length > 0}
          spellCheck={false}
          className="field mono field-sizing-content min-h-24"
          value={json}
          onChange={(event) => changeJson(event.target.value)}
        />
      )}
      <div role="alert" className="wrap-anywhere text-red empty:hidden">
        {unreadable.includes("")
          ? "This is not a JSON object."
          : general.map((problem) => <p key={problem}>{problem}</p>)}
      </div>
    </div>
  );
}

interface FieldProps {
  field: Field;
  value: unknown;
  problem?: string;
  onChange: (read: () => unknown) => void;
}

function FieldInput({ field, value, problem, onChange }: FieldProps) {
  const id = useId();
  // A text input would hide some characters and rewrite others, so such a string is edited as JSON.
  const [isText] = useState(
    field.type === "string" &&
      (value == null || (typeof value === "string" && !hasHidden(value) && !value.includes("\r"))),
  );
  const [text, setText] = useState(isText || value === undefined ? String(value ?? "") : editableJson(value));
  const choices = field.type === "boolean" ? ["true", "false"] : field.choices;
  const control = {
    id,
    value: text,
    spellCheck: false,
    className: "field mono field-sizing-content",
    "aria-invalid": problem !== undefined,
    "aria-describedby": `${id}-note`,
    placeholder: placeholderOf(field, value),
    onChange({ target: { value: typed } }: { target: { value: string } }) {
      setText(typed);
      const isLeftOut = typed === "" && !(isText && field.isRequired);
      onChange(() => (isLeftOut ? undefined : isText ? typed : parseJson(typed)));
    },
  };
  return (
    <div className="grid grid-cols-1 gap-x-3 gap-y-1 md:grid-cols-[128px_minmax(0,1fr)]">
      <label htmlFor={id} className="mono wrap-anywhere text-muted md:pt-1.5">
        <Revealed text={field.name} />
      </label>
      <div>
        {choices ? (
          <select {...control}>
            {[...new Set(["", ...choices, text])].map((choice) => (
              <option key={choice} value={choice}>
                {choice || control.placeholder}
              </option>
            ))}
          </select>
        ) : field.type === "number" || field.isSecret ? (
          <input {...control} autoComplete="off" type={field.isSecret ? "password" : "text"} />
        ) : (
          <textarea {...control} rows={1} className={`${control.className} block resize-none`} />
        )}
        <p
          id={`${id}-note`}
          className={`wrap-anywhere mt-1 text-xs empty:hidden ${problem ? "text-red" : "text-muted"}`}
        >
          {problem ?? field.description}
        </p>
      </div>
    </div>
  );
}

/** An empty field can stand for nothing, for null or for an empty text, and a tool tells those apart. */
function placeholderOf(field: Field, value: unknown): string {
  if (value !== undefined) return value === null || value === "" ? JSON.stringify(value) : "";
  if (field.isRequired) return "";
  return field.default == null ? "not sent" : `default: ${JSON.stringify(field.default)}`;
}

/** Hidden characters become JSON's own escapes, which mean the same. */
function editableJson(value: unknown): string {
  return formatJson(value).replace(/[^\n -~]/gu, (char) =>
    hasHidden(char) ? char.split("").map(escapeOf).join("") : char,
  );
}

function tryParse(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}
