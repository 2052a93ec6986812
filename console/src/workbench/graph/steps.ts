/** A run as the steps that it took, read off its stored events. */

import { Check, CircleX, Clock, Scale } from "lucide-react";
import type { ErrorEvent, FinalEvent, GoalUpdatedEvent } from "../../api/types.gen";
import { APPROVAL_STATUSES } from "../../approval/records";
import { RUNNING, statusOfCall, statusOfChild, WORK_STATUSES } from "../../thread/callStatus";
import { callsIn, childOf } from "../../thread/calls";
import { livingOf } from "../../thread/rows";
import { wordsFor } from "../../thread/toolWords";
import type { CallItem, ChildRun, StoredEvent, ThreadView } from "../../thread/view";
import type { Status } from "../../ui/Badge";
import { duration, tokens } from "../../ui/format";

export interface GraphNode {
  id: string;
  title: string;
  status: Status;
  ms?: number;
  tokens?: number;
  /** Of the transcript's row that it stands for. */
  key?: string;
}

/** One way through a stage: a node, perhaps after its approval, and the run that it started. */
interface Branch {
  nodes: GraphNode[];
  child?: Track;
}

export interface Track {
  runId: string;
  name: string;
  isBackground: boolean;
  /** In order. The branches of one stage go side by side. */
  stages: Branch[][];
}

export interface RunChoice {
  id: string;
  name: string;
}

const HANDED_OFF: Status = { tone: "neutral", icon: Clock, word: "In the background" };
const DONE: Status = { tone: "green", icon: Check, word: "Done" };

/** The main agent's loaded runs that no rewind has taken back, oldest first. */
export function runsIn(view: ThreadView): RunChoice[] {
  const rewinds = livingOf(view.items).flatMap((item) =>
    item.kind === "rewind" && item.folded.length ? item.event : [],
  );
  const names = new Map<string, string>();
  for (const event of view.events) {
    const { runId, parentRunId, seq } = event;
    if (event.type !== "message" || parentRunId || !runId || names.has(runId)) continue;
    if (rewinds.some((rewind) => rewind.toSeq < (seq ?? 0) && (seq ?? 0) < (rewind.seq ?? 0))) continue;
    const text = event.parts.find((part) => part.type === "text")?.text ?? "";
    names.set(
      runId,
      event.origin === "background" ? "Report of background work" : text.slice(0, 80) || "Run",
    );
  }
  return [...names].map(([id, name]) => ({ id, name }));
}

export function detailsOf(node: GraphNode): string {
  const figures = [
    node.ms !== undefined && duration(node.ms),
    node.tokens && `${tokens(node.tokens)} tokens`,
  ];
  return figures.filter(Boolean).join(" · ");
}

export function trackOf(view: ThreadView, rootId: string): Track {
  const calls = new Map(callsIn(view).map((call) => [call.key, call]));
  const eventsByRun = new Map<string | null, StoredEvent[]>();
  for (const event of view.events) {
    if (!eventsByRun.get(event.runId)?.push(event)) eventsByRun.set(event.runId, [event]);
  }

  function track(runId: string, name: string, isBackground: boolean): Track {
    const events = eventsByRun.get(runId) ?? [];
    const stages = stagesOf(events, (id) => {
      const call = calls.get(id);
      return call && branchOf(call, events);
    });
    const lane = view.children[runId] ?? view;
    const isBetweenCalls = stages
      .at(-1)
      ?.every(({ nodes }) => (calls.get(nodes.at(-1)?.id ?? "")?.state ?? "finished") === "finished");
    if (lane.run?.id === runId && !lane.run.waitsFor && isBetweenCalls !== false)
      stages.push([
        { nodes: [{ id: `${runId}-now`, title: "Model", status: RUNNING, key: lane.items.at(-1)?.key }] },
      ]);
    // A call in the background has no row but that of the call that started it.
    const { task, parentToolCallId } = view.children[runId]?.started ?? {};
    for (const { nodes } of task === "call" ? stages.flat() : []) {
      for (const node of nodes) node.key = parentToolCallId ?? undefined;
    }
    return { runId, name, isBackground, stages };
  }

  function branchOf(call: CallItem, events: StoredEvent[]): Branch {
    const { key } = call;
    const { verb, target = "" } = wordsFor(call.name, call.args, true, undefined);
    const run = childOf(view, key);
    const node = {
      id: key,
      key,
      title: `${verb} ${target}`.trim(),
      ...(key in view.background ? { status: HANDED_OFF } : progressOf(call, run)),
    };
    const child = run && track(run.id, run.started?.agent ?? call.name, key in view.background);
    return { nodes: [...approvalOf(call, events), node], child };
  }

  return track(rootId, "Agent", false);
}

function stagesOf(events: StoredEvent[], branchOf: (callId: string) => Branch | undefined): Branch[][] {
  const stages: Branch[][] = [];
  let since = events[0]?.at ?? "";
  let step: GraphNode | undefined;
  let stageOfCalls: Branch[] | undefined;
  let unclaimedTokens = 0;

  function push(event: StoredEvent, node: Omit<GraphNode, "id">): GraphNode {
    const whole = {
      id: `event-${event.seq}`,
      ms: Date.parse(event.at) - Date.parse(since),
      tokens: unclaimedTokens,
      ...node,
    };
    stages.push([{ nodes: [whole] }]);
    [since, step, stageOfCalls, unclaimedTokens] = [event.at, undefined, undefined, 0];
    return whole;
  }

  for (const event of events) {
    if (event.type === "message" && event.role === "assistant") {
      const key = event.parts.some((part) => part.type === "file" || part.text.trim())
        ? event.messageId
        : undefined;
      step = push(event, { title: "Model", status: event.partial ? WORK_STATUSES.cancelled : DONE, key });
    } else if (event.type === "usage_updated") {
      const used = event.inputTokens + event.outputTokens;
      if (event.purpose === "agent" && step && !step.tokens) step.tokens = used;
      else if (event.purpose === "agent" || event.purpose === "judge") unclaimedTokens += used;
    } else if (event.type === "tool_call") {
      if (step) step.key ??= event.id;
      const branch = branchOf(event.id);
      if (branch && !stageOfCalls?.push(branch)) {
        stageOfCalls = [branch];
        stages.push(stageOfCalls);
      }
    } else if (event.type === "goal_updated") {
      const key =
        event.status === "active" ? `${event.runId}-in${(event.seq ?? 0) + 1}` : `event-${event.seq}`;
      push(event, {
        title: `Judge, ${event.iteration} of ${event.maxIterations}`,
        status: verdictOf(event),
        key,
      });
    } else if (event.type === "final" || event.type === "error") {
      since = events[0]?.at ?? since;
      push(event, endOf(event, step?.key));
    } else if (event.type === "tool_result" || event.type === "run_resumed" || event.type === "message") {
      since = event.at;
    }
  }
  return stages;
}

function progressOf(call: CallItem, child: ChildRun | undefined): Pick<GraphNode, "status" | "ms"> {
  if (child) {
    const { started, ending } = child;
    return {
      status: statusOfChild(child),
      ms: started && ending && Date.parse(ending.at) - Date.parse(started.at),
    };
  }
  // Its approval is the node that needs a person.
  const isHeld = call.state === "waiting" && !call.isUnresolved;
  return { status: statusOfCall(isHeld ? { ...call, state: "called" } : call), ms: call.output?.duration_ms };
}

function approvalOf({ key, approvalId, decision }: CallItem, events: StoredEvent[]): GraphNode[] {
  if (!approvalId) return [];
  const asked = events.find(
    (event) => event.type === "tool_approval_requested" && event.approvalId === approvalId,
  );
  const status = decision?.status ?? "pending";
  const ms =
    asked && decision && status !== "pending" ? Date.parse(decision.at) - Date.parse(asked.at) : undefined;
  return [{ id: approvalId, key, title: "Approval", status: APPROVAL_STATUSES[status], ms }];
}

function verdictOf({ passed }: GoalUpdatedEvent): Status {
  if (passed === null) return { tone: "red", icon: CircleX, word: "No verdict" };
  return { tone: passed ? "green" : "neutral", icon: Scale, word: passed ? "Met" : "Not met" };
}

function endOf(event: FinalEvent | ErrorEvent, lastKey: string | undefined): Omit<GraphNode, "id"> {
  const key = `event-${event.seq}`;
  if (event.type === "error") return { title: "End", status: WORK_STATUSES.failed, key };
  const status = WORK_STATUSES[event.stopReason === "cancelled" ? "cancelled" : "done"];
  // A child's card has no footer.
  return {
    title: "End",
    status,
    key: event.parentRunId ? lastKey : key,
    tokens: event.usage.inputTokens + event.usage.outputTokens,
  };
}
