import { memo } from "react";
import { ApprovalCard } from "../elements/ApprovalCard";
import { ApprovalReceipt } from "../elements/ApprovalReceipt";
import { CompactionMarker } from "../elements/CompactionMarker";
import { Divider } from "../elements/Divider";
import { ErrorCard } from "../elements/ErrorCard";
import { Message } from "../elements/Message";
import { Notice } from "../elements/Notice";
import { RawEvent } from "../elements/RawEvent";
import { RunFooter } from "../elements/RunFooter";
import { RunStatus } from "../elements/RunStatus";
import { StepTrace } from "../elements/StepTrace";
import { ToolRow } from "../elements/ToolRow";
import { UnresolvedCall } from "../elements/UnresolvedCall";
import type { Row } from "../thread/rows";
import type { CallItem } from "../thread/view";
import { Boundary } from "../ui/States";

interface Props {
  row: Row;
  /** Nothing but dividers follows it. */
  isLast: boolean;
}

export const TranscriptRow = memo(function TranscriptRow({ row, isLast }: Props) {
  return (
    <div className={spacingOf(row)}>
      <Boundary
        version={"state" in row && row.state}
        fallback={() => <RawEvent id={row.key} name={row.kind} data={row} />}
      >
        <Element row={row} isLast={isLast} />
      </Boundary>
    </div>
  );
}, isSame);

function Element({ row, isLast }: Props) {
  switch (row.kind) {
    case "message":
      return <Message message={row} />;
    case "call":
      return <Call call={row} />;
    case "steps":
      return <StepTrace id={row.key} calls={row.calls} />;
    case "status":
      return <RunStatus run={row.run} />;
    case "footer":
      return <RunFooter event={row.event} startedAt={row.startedAt} />;
    case "error":
      return <ErrorCard event={row.event} isLatest={isLast} />;
    case "notice":
      return <Notice event={row.event} />;
    case "divider":
      return <Divider text={row.text} />;
    case "compaction":
      return <CompactionMarker finished={row.finished} />;
    case "unknown":
      return <RawEvent id={row.key} name={row.event.type} data={row.event} />;
    default:
      return row satisfies never;
  }
}

function Call({ call }: { call: CallItem }) {
  if (call.isUnresolved) return <UnresolvedCall id={call.key} tool={call.name} args={call.args} />;
  if (call.state === "waiting" && call.approvalId) return <ApprovalCard id={call.approvalId} inThread />;
  return (
    <>
      {call.decision && <ApprovalReceipt decision={call.decision} />}
      <ToolRow call={call} />
    </>
  );
}

function spacingOf(row: Row): string {
  if (row.kind === "message") return row.role === "user" ? "pt-4 pb-2" : "py-2";
  if (row.kind === "steps" || (row.kind === "call" && row.state !== "waiting")) return "-mx-1.5";
  return row.kind === "footer" || row.kind === "status" ? "py-1" : "py-2";
}

/** Folded steps and the status are put together anew for each view, from parts that keep their identity. */
function isSame({ row: old, isLast }: Props, { row, ...next }: Props): boolean {
  if (old.kind === "steps" && row.kind === "steps")
    return old.key === row.key && old.calls.length === row.calls.length;
  if (old.kind === "status" && row.kind === "status") return old.run === row.run;
  return old === row && isLast === next.isLast;
}
