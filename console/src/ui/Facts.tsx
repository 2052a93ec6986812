import type { ReactNode } from "react";
import { exactTime, shortTime } from "./format";

export function Facts({ children }: { children: ReactNode }) {
  return (
    <dl className="grid grid-cols-[84px_minmax(0,1fr)] gap-x-3 gap-y-1.5 md:grid-cols-[104px_minmax(0,1fr)]">
      {children}
    </dl>
  );
}

/** Left out where it has no value. */
export function Fact({ name, mono, children }: { name: string; mono?: boolean; children: ReactNode }) {
  if (children == null || children === false || children === "") return null;
  return (
    <>
      <dt className="text-muted">{name}</dt>
      <dd className={mono ? "mono wrap-anywhere" : "wrap-anywhere"}>{children}</dd>
    </>
  );
}

export function Time({ at, children }: { at: string; children?: ReactNode }) {
  return (
    <time dateTime={at} title={exactTime(at)}>
      {children ?? shortTime(at)}
    </time>
  );
}
