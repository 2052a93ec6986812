import { TriangleAlert } from "lucide-react";
import { useState } from "react";
import { formatJson, isRecord } from "../api/json";
import { Pre } from "../content/CodeBlock";
import { hasHidden, Revealed } from "../content/Revealed";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { classes, count } from "../ui/format";
import { type Field, fieldsOf } from "./schema";

const FOLDED_FROM_CHARS = 4000;
const SHORT_CHARS = 48;
const NEVER_FOLDED = /command|cmd|script|sql|query|code/i;
const MASK = "••••••••";
/** Without its quotes, such a string could pass for a number, for nothing, or for a shorter string. */
const AMBIGUOUS = /^$|^\s|\s$|^["[{]|^(true|false|null|[-+.\deE]+)$/;

interface Props {
  args: unknown;
  schema?: Record<string, unknown> | null;
  title?: string;
}

/** Every argument, as it will be sent. */
export function Arguments({ args, schema, title = "Arguments" }: Props) {
  const [isRaw, setRaw] = useState(false);
  const [showsSecrets, setShowsSecrets] = useState(false);
  const given = isRecord(args) ? args : null;
  const fields = fieldsOf(given ?? {}, schema).filter(
    (one) => (given && Object.hasOwn(given, one.name)) || one.default != null,
  );
  const secrets = fields.filter((one) => one.isSecret && given && Object.hasOwn(given, one.name));
  const masked = showsSecrets ? [] : secrets;
  const raw = given ? { ...given, ...Object.fromEntries(masked.map((one) => [one.name, MASK])) } : args;

  return (
    <div data-arguments>
      <div className="flex min-h-7 items-center gap-1">
        <span className="caption flex-1">{title}</span>
        {secrets.length > 0 && (
          <Button look="quiet" small className="text-xs" onClick={() => setShowsSecrets(!showsSecrets)}>
            {showsSecrets ? "Hide" : "Show"} {count(secrets.length, "secret")}
          </Button>
        )}
        <Button look="quiet" small className="-mr-2 text-xs" onClick={() => setRaw(!isRaw)}>
          {isRaw ? "Show fields" : "Show JSON"}
        </Button>
      </div>
      {isRaw || !given ? (
        <Pre wrap className="rounded-md border bg-side px-3 py-2">
          <Revealed text={formatJson(raw)} formatted />
        </Pre>
      ) : fields.length ? (
        <dl className="mono grid rounded-md border bg-side px-3 py-1 grid-cols-[fit-content(35%)_minmax(0,1fr)]">
          {fields.map((field) => (
            <Argument key={field.name} field={field} args={given} isMasked={masked.includes(field)} />
          ))}
        </dl>
      ) : (
        <p className="text-muted">None.</p>
      )}
      {hidesCharacters(args) && (
        <p className="mt-2 flex gap-2 text-red">
          <TriangleAlert className="mt-0.5" />
          There are invisible or direction-changing characters. They are shown as escapes.
        </p>
      )}
    </div>
  );
}

function Argument({
  field,
  args,
  isMasked,
}: {
  field: Field;
  args: Record<string, unknown>;
  isMasked: boolean;
}) {
  const [isWhole, setWhole] = useState(false);
  const isDefault = !Object.hasOwn(args, field.name);
  const value = isDefault ? field.default : args[field.name];
  const isText = typeof value === "string";
  const text = isText ? (AMBIGUOUS.test(value) ? `"${value}"` : value) : formatJson(value);
  const isLong = text.length > SHORT_CHARS;
  const isFolded = !isWhole && text.length > FOLDED_FROM_CHARS && !NEVER_FOLDED.test(field.name);
  return (
    <>
      <dt
        className={classes(
          "wrap-anywhere py-1 pr-4 text-muted md:pr-6",
          isLong && "max-md:col-span-2 max-md:pb-0",
        )}
      >
        <Revealed text={field.name} />
      </dt>
      <dd
        className={classes(
          "wrap-anywhere min-w-0 overflow-hidden whitespace-pre-wrap py-1",
          isLong && "max-md:col-span-2 max-md:pt-0",
        )}
      >
        <span className={isText ? undefined : "text-teal"}>
          {isMasked ? (
            MASK
          ) : (
            <Revealed text={isFolded ? text.slice(0, FOLDED_FROM_CHARS / 2) : text} formatted={!isText} />
          )}
        </span>
        {isDefault && (
          <span className="ml-2">
            <Badge>not sent; the tool's default</Badge>
          </span>
        )}
        {isFolded && !isMasked && (
          <Button small className="mt-2 flex! font-sans text-amber" onClick={() => setWhole(true)}>
            Show {count(text.length - FOLDED_FROM_CHARS / 2, "more character")}
          </Button>
        )}
      </dd>
    </>
  );
}

function hidesCharacters(value: unknown): boolean {
  if (typeof value === "string") return hasHidden(value);
  return typeof value === "object" && value !== null && Object.entries(value).flat().some(hidesCharacters);
}
