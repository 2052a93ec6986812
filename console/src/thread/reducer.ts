/** The one way from events to a view. A live stream, a reload and a sample all go through it. */

import type {
  GoalUpdatedEvent,
  MessageEvent,
  ModelChangedEvent,
  RunPausedEvent,
  ServerEvent,
} from "../api/types.gen";
import {
  add,
  addArguments,
  addDelta,
  changeCall,
  draftMessage,
  dropUnsettled,
  findCall,
  firstDraft,
  settled,
} from "./items";
import { without, withPiece } from "./outputs";
import { type ChildRun, EMPTY_VIEW, type Item, isOngoing, type Lane, type ThreadView } from "./view";

const ASKING_TOOLS = new Map<string, "question" | "plan">([
  ["ask_user", "question"],
  ["submit_plan", "plan"],
]);
const MODE_CAUSES = { user: "", plan: ", as the plan was approved", rewind: " by the rewind" };
/** These can name a run that has ended, or has yet to begin. */
const OUTSIDE_RUNS = new Set<ServerEvent["type"]>([
  "background_updated",
  "checkpoint_created",
  "thread_rewound",
  "tool_progress",
  "final",
  "error",
]);

/** Pure. Items and children that no event touches keep their identity, so they are not rendered again. */
export function reduce(view: ThreadView, events: readonly ServerEvent[]): ThreadView {
  const next = { ...view, items: [...view.items] };
  for (const event of events) {
    if ("seq" in event && event.seq !== null) {
      if (event.seq <= next.lastSeq) continue;
      next.lastSeq = event.seq;
      if (next.events === view.events) next.events = [...view.events];
      next.events.push(event);
    }
    const isOfChild = "parentRunId" in event && event.parentRunId;
    const child = isOfChild ? childToChange(next, view, event.runId ?? "") : undefined;
    applyToLane(child ?? next, event, next);
    if (child) applyToChild(child, event);
    applyToThread(next, event, !!child);
  }
  return next;
}

/** A page of history, after what still stands from before it. */
export function viewOf(standing: readonly ServerEvent[], events: readonly ServerEvent[]): ThreadView {
  const first = events[0] && "seq" in events[0] ? events[0].seq : null;
  const earlier = standing.filter((event) => first === null || ("seq" in event && (event.seq ?? 0) < first));
  // What stands from earlier has no place in the transcript, and says nothing about which run is going on now.
  return reduce({ ...reduce(EMPTY_VIEW, earlier), items: [], events: [], run: undefined }, events);
}

/** Made anew, since a child run can span pages. What is still being written is carried over. */
export function withEarlier(
  view: ThreadView,
  standing: readonly ServerEvent[],
  page: readonly ServerEvent[],
): ThreadView {
  const whole = viewOf(standing, [...page, ...view.events]);
  const withDrafts = <T extends Lane>(lane: T, before: Lane | undefined): T => ({
    ...lane,
    items: [...lane.items, ...(before?.items.filter((item) => item.seq === undefined) ?? [])],
  });
  const children = Object.values(whole.children).map((child) => [
    child.id,
    withDrafts(child, view.children[child.id]),
  ]);
  return { ...withDrafts(whole, view), children: Object.fromEntries(children), outputs: view.outputs };
}

function childToChange(next: ThreadView, before: ThreadView, id: string): ChildRun {
  if (next.children === before.children) next.children = { ...before.children };
  const known = next.children[id];
  if (known && known !== before.children[id]) return known;
  const child = known ? { ...known, items: [...known.items] } : { id, items: [], tasks: [], tokens: 0 };
  next.children[id] = child;
  return child;
}

function applyToThread(view: ThreadView, event: ServerEvent, isOfChild: boolean): void {
  switch (event.type) {
    case "tool_progress": {
      const { channel, offset, text, toolCallId } = event;
      if (channel !== "arguments")
        view.outputs = withPiece(view.outputs, toolCallId, { channel, offset, text });
      break;
    }
    case "tool_result": {
      const work = view.background[event.id];
      if (!(work && isOngoing(work))) view.outputs = without(view.outputs, event.id);
      break;
    }
    case "background_updated":
      view.background = { ...view.background, [event.toolCallId]: event };
      if (!isOngoing(event)) view.outputs = without(view.outputs, event.toolCallId);
      break;
    case "queue_updated":
      view.queue = event.items;
      view.isQueueHeld = event.held;
      break;
    case "goal_updated":
      view.goal = event.status === "cleared" ? undefined : event;
      break;
    case "usage_updated":
      if (event.purpose === "agent" && !isOfChild) view.context = event;
      break;
    case "checkpoint_created":
      if (event.cause === "turn") view.nextCheckpoint = event;
      break;
    case "run_started":
      if (isOfChild) break;
      view.run &&= { ...view.run, checkpoint: view.nextCheckpoint };
      view.nextCheckpoint = undefined;
      break;
    case "thread_rewound":
      if (event.what !== "files") view.context = undefined;
      break;
  }
}

function applyToChild(child: ChildRun, event: ServerEvent): void {
  if (event.type === "run_started") child.started = event;
  if (event.type === "run_started" || event.type === "model_changed") child.model = event.model;
  if (event.type === "usage_updated") child.tokens += event.inputTokens + event.outputTokens;
  if (event.type === "final" || event.type === "error") child.ending = event;
}

function applyToLane(lane: Lane, event: ServerEvent, { lastSeq: seq }: ThreadView): void {
  const { items } = lane;
  const key = `event-${seq}`;
  const put = (item: Item) => add(items, { ...item, seq });
  if ("runId" in event && event.runId && !lane.run && !OUTSIDE_RUNS.has(event.type))
    lane.run = { id: event.runId };
  switch (event.type) {
    case "run_started":
      lane.run = { id: event.runId ?? "", startedAt: event.at };
      break;
    case "run_paused":
      lane.run &&= { ...lane.run, waitsFor: event.reason };
      markWaiting(items, event);
      break;
    case "run_resumed":
      lane.run &&= { ...lane.run, waitsFor: undefined };
      dropUnsettled(items);
      for (const item of items) {
        if (item.kind === "call" && item.asks === "form" && item.isAsking)
          changeCall(items, item.key, { isAsking: false });
      }
      if (event.reason === "restart") put({ kind: "divider", key, text: "The server restarted" });
      break;
    case "content_delta":
    case "reasoning":
      addDelta(items, event);
      break;
    case "message":
      addMessage(lane, event, seq);
      break;
    case "message_discarded":
      dropUnsettled(items);
      break;
    case "tool_progress":
      if (event.channel === "arguments") addArguments(items, event);
      break;
    case "tool_call": {
      const { id, name, args, runId } = event;
      // Calls are announced in the order in which they were written.
      items.splice(firstDraft(items), 1, {
        kind: "call",
        key: id,
        name,
        args,
        runId: runId ?? "",
        state: "called",
        seq,
      });
      break;
    }
    case "tool_approval_requested":
      changeCall(items, event.id, { state: "waiting", approvalId: event.approvalId, decision: undefined });
      break;
    case "tool_approval_resolved": {
      const edited = event.editedArguments ? { args: event.editedArguments } : {};
      const state = event.status === "pending" ? "waiting" : "called";
      changeCall(items, event.toolCallId, { state, decision: event, ...edited });
      break;
    }
    case "tool_started": {
      const { toolCallId: id, allowedBy } = event;
      const call = findCall(items, id);
      const asks = ASKING_TOOLS.get(call?.name ?? "");
      changeCall(items, id, {
        state: "running",
        startedAt: event.at,
        allowedBy,
        ...(asks && { asks, isAsking: true }),
      });
      break;
    }
    case "tool_result": {
      const { output, warning, data } = event;
      changeCall(items, event.id, {
        state: "finished",
        output,
        data,
        warning,
        isUnresolved: false,
        isAsking: false,
      });
      break;
    }
    case "tasks_updated":
      lane.tasks = event.tasks;
      break;
    case "mode_changed":
      if (event.mode !== event.previous)
        put({ kind: "divider", key, text: `Mode changed to ${event.mode}${MODE_CAUSES[event.cause]}` });
      break;
    case "model_changed":
      put({ kind: "divider", key, text: modelChangeOf(event) });
      break;
    case "checkpoint_created":
      // A turn's belongs to its message, and a rewind's is that rewind's Undo.
      if (event.cause === "user") put({ kind: "checkpoint", key, event });
      break;
    case "thread_rewound":
      put({ kind: "rewind", key, event });
      break;
    case "notice":
      // Its `model_changed` says the same.
      if (event.code !== "model_fallback") put({ kind: "notice", key, event });
      break;
    case "compaction_start":
      put({ kind: "compaction", key });
      break;
    case "compaction_finished": {
      const index = items.findLastIndex((item) => item.kind === "compaction" && !item.finished);
      items.splice(index < 0 ? items.length : index, 1, { kind: "compaction", key, finished: event, seq });
      break;
    }
    case "final":
      // A message that was taken out of the queue ends as a run that never began.
      if (event.runId !== lane.run?.id) break;
      dropUnsettled(items);
      put({ kind: "footer", key, event, startedAt: lane.run.startedAt, turn: lane.run.turn });
      lane.run = undefined;
      break;
    case "error":
      dropUnsettled(items);
      if (event.partialContent)
        put({ ...draftMessage(`${key}-partial`, event.at), text: event.partialContent, state: "partial" });
      put({ kind: "error", key, event });
      lane.run = undefined;
      break;
    case "goal_updated":
      // Only a judge's verdict belongs to a run. One that sends the agent back is a message.
      if (event.runId && event.status !== "active") put({ kind: "divider", key, text: verdictOf(event) });
      break;
    case "queue_updated":
    case "background_updated":
    case "usage_updated":
    case "memory_updated":
    case "thread_updated":
    case "resource_updated":
      break;
    default:
      put({ kind: "unknown", key: `${key}-${items.length}`, event: event satisfies never });
  }
}

function addMessage(lane: Lane, event: MessageEvent, seq: number): void {
  const message = settled(lane.items, event);
  if (!message) return;
  const checkpoint = message.role === "user" && !lane.run?.turn ? lane.run?.checkpoint : undefined;
  if (checkpoint && lane.run) {
    const turn = { checkpointId: checkpoint.checkpointId, messageId: message.key, text: message.text };
    lane.run = { ...lane.run, turn };
  }
  add(lane.items, { ...message, turn: lane.run?.turn, checkpoint, seq });
}

/** A pause names all open calls, also those that only wait for a child or for a person of their own. */
function markWaiting(items: Item[], { reason, toolCallIds }: RunPausedEvent): void {
  for (const id of toolCallIds) {
    const call = findCall(items, id);
    if (!call || call.name === "subagent" || call.isAsking) continue;
    if (reason === "outcome_unknown" && call.state !== "waiting")
      changeCall(items, id, { state: "waiting", isUnresolved: true });
    else if (reason === "question" && call.state === "running")
      changeCall(items, id, { asks: "form", isAsking: true });
  }
}

function modelChangeOf({ model, previous, cause }: ModelChangedEvent): string {
  if (cause === "fallback") return `${previous} failed, so ${model} stands in`;
  return `Model changed to ${model}${cause === "mode" ? " with the mode" : ""}`;
}

function verdictOf({ status, passed, iteration, maxIterations }: GoalUpdatedEvent): string {
  if (status === "done") return "The judge found the goal met";
  if (passed === null) return "The judge gave no verdict, so the goal is paused";
  return `The goal is not met after ${iteration} of ${maxIterations} iterations, and is paused`;
}
