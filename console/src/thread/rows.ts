import type { ActiveRun, CallItem, Item, MessageItem, ThreadView } from "./view";

const FOLDED_FROM = 3;

export type Row =
  Item | { kind: "steps"; key: string; calls: CallItem[] } | { kind: "status"; key: string; run: ActiveRun };

/** Calls that went well fold together. Whatever a person may need to look at never does. */
export function rowsOf(view: ThreadView): Row[] {
  const rows: Row[] = [];
  let streak: CallItem[] = [];
  const endStreak = () => {
    if (streak.length < FOLDED_FROM) rows.push(...streak);
    else rows.push({ kind: "steps", key: `steps-${streak[0]?.key}`, calls: streak });
    streak = [];
  };
  for (const item of view.items) {
    if (item.kind === "call" && item.output?.status === "succeeded" && !item.warning && !item.approvalId) {
      streak.push(item);
    } else {
      if (streak.length) endStreak();
      rows.push(item);
    }
  }
  endStreak();
  if (view.run && !showsWork(view.items.at(-1))) rows.push({ kind: "status", key: "status", run: view.run });
  return rows;
}

/** Whether the item itself shows what the run is doing. */
function showsWork(item: Item | undefined): boolean {
  if (item?.kind === "call") return item.state !== "finished" && item.state !== "called";
  return (
    (item?.kind === "message" && item.state === "streaming") ||
    (item?.kind === "compaction" && !item.finished)
  );
}

export function rowHolds(row: Row, key: string): boolean {
  return row.key === key || (row.kind === "steps" && row.calls.some((call) => call.key === key));
}

export function waitingCalls(view: ThreadView): CallItem[] {
  const since = view.items.findLastIndex((item) => item.kind === "footer" || item.kind === "error");
  return view.items
    .slice(since + 1)
    .filter((item): item is CallItem => item.kind === "call" && item.state === "waiting");
}

export function lastSaid(view: ThreadView): string {
  return (
    view.items.findLast((item): item is MessageItem => item.kind === "message" && item.role === "user")
      ?.text ?? ""
  );
}
