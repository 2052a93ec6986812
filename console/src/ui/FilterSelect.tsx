import { ChevronDown } from "lucide-react";
import { classes } from "./format";

interface Props {
  label: string;
  value: string;
  onChange: (value: string) => void;
  /** Each a value, or a value and its words. */
  options: Iterable<string | readonly [string, string]>;
}

/** A filter. With no value it reads as its label. */
export function FilterSelect({ label, value, onChange, options }: Props) {
  const pairs = new Map([...options].map((one) => (typeof one === "string" ? [one, one] : one)));
  if (value && !pairs.has(value)) pairs.set(value, value);
  return (
    <span className="relative flex min-w-0 max-w-48 items-center">
      <select
        aria-label={label}
        value={value}
        onChange={(event) => onChange(event.target.value)}
        className={classes(
          "field field-sizing-content appearance-none truncate pr-7",
          value ? "border-accent bg-accent-soft" : "border-edge",
        )}
      >
        <option value="">{value ? `Any ${label.toLowerCase()}` : label}</option>
        {[...pairs].map(([key, words]) => (
          <option key={key} value={key}>
            {words}
          </option>
        ))}
      </select>
      <ChevronDown className="pointer-events-none absolute right-2 text-muted" />
    </span>
  );
}
