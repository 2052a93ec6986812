import { useState } from "react";
import { isExactNumber } from "../api/json";
import { Chevron } from "../ui/Disclosure";
import { count } from "../ui/format";
import { Revealed } from "./Revealed";

const OPEN_LEVELS = 2;
const SHOWN_AT_FIRST = 50;

export function JsonTree({ value }: { value: unknown }) {
  return (
    <div className="mono wrap-anywhere leading-6">
      {isBranch(value) ? <Members of={value} depth={0} /> : <Scalar value={value} />}
    </div>
  );
}

export function isBranch(value: unknown): value is object {
  return (
    typeof value === "object" && value !== null && !isExactNumber(value) && Object.keys(value).length > 0
  );
}

function Scalar({ value }: { value: unknown }) {
  if (typeof value !== "string") return <span className="text-teal">{JSON.stringify(value)}</span>;
  return (
    <span className="whitespace-pre-wrap text-green">
      "<Revealed text={value} />"
    </span>
  );
}

function Members({ of, depth }: { of: object; depth: number }) {
  const [shown, setShown] = useState(SHOWN_AT_FIRST);
  const members = Object.entries(of);
  return (
    <ul className={depth ? "ml-2 border-l pl-3" : undefined}>
      {members.slice(0, shown).map(([name, value]) => (
        <Member key={name} name={name} value={value} depth={depth} />
      ))}
      {members.length > shown && (
        <li>
          <button type="button" className="link" onClick={() => setShown(shown * 10)}>
            {members.length - shown} more
          </button>
        </li>
      )}
    </ul>
  );
}

function Member({ name, value, depth }: { name: string; value: unknown; depth: number }) {
  const [open, setOpen] = useState(depth + 1 < OPEN_LEVELS);
  if (!isBranch(value)) {
    return (
      <li>
        <Revealed text={name} />: <Scalar value={value} />
      </li>
    );
  }
  return (
    <li>
      <button
        type="button"
        aria-expanded={open}
        className="flex items-center gap-1 text-left"
        onClick={() => setOpen(!open)}
      >
        <Revealed text={name} />
        <span className="text-muted">
          {count(Object.keys(value).length, Array.isArray(value) ? "item" : "field")}
        </span>
        <Chevron open={open} />
      </button>
      {open && <Members of={value} depth={depth + 1} />}
    </li>
  );
}
