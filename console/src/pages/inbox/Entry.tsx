import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Approval, Call } from "../../api/types.gen";
import { resourceOf, SOURCES, useInputSchema } from "../../approval/records";
import { targetOf } from "../../approval/schema";
import { Revealed } from "../../content/Revealed";
import { classes, inWords } from "../../ui/format";

interface Props {
  record: Approval | Call;
  href: string;
  isSelected: boolean;
  state: ReactNode;
  note?: ReactNode;
  checkbox?: ReactNode;
}

export function Entry({ record, href, isSelected, state, note, checkbox }: Props) {
  const schema = useInputSchema(record.tool);
  const target = ("resource" in record ? resourceOf(record) : null) ?? targetOf(record.args, schema);
  return (
    <div
      className={classes("flex border-b", isSelected ? "max-lg:hover:bg-side lg:bg-tint" : "hover:bg-side")}
    >
      {checkbox}
      <Link
        href={href}
        data-row
        aria-current={isSelected || undefined}
        className={classes("min-w-0 flex-1 space-y-0.5 py-2.5 pr-4 -outline-offset-2", !checkbox && "pl-4")}
      >
        <span className="flex items-center gap-3">
          <span className="min-w-0 flex-1 truncate font-medium">
            <Revealed text={inWords(record.tool)} />{" "}
            <span className="mono font-normal">{target && <Revealed text={target} />}</span>
          </span>
          <span className="flex shrink-0 text-xs">{state}</span>
        </span>
        <span className="flex gap-3 text-muted text-xs">
          <span className="min-w-0 flex-1 truncate">
            {record.requestedBy} · {SOURCES[record.source] ?? record.source} · {record.server}
          </span>
          {note}
        </span>
      </Link>
    </div>
  );
}
