/** The one way from events to a view. A live stream, a reload and a sample all go through it. */

import type {
  ContentDeltaEvent,
  MessageEvent,
  ReasoningEvent,
  ServerEvent,
  ToolProgressEvent,
} from "../api/types.gen";
import type { CallItem, Item, MessageItem, ThreadView } from "./view";

const KEPT_REPORTS = 10;

/** Pure. Items that no event touches keep their identity, so their rows are not rendered again. */
export function reduce(view: ThreadView, events: readonly ServerEvent[]): ThreadView {
  const next = { ...view, items: [...view.items] };
  for (const event of events) {
    const seq = "seq" in event ? event.seq : null;
    if (seq !== null && seq <= next.lastSeq) continue;
    next.lastSeq = seq ?? next.lastSeq;
    apply(next, event, `event-${next.lastSeq}`);
  }
  return next;
}

function apply(view: ThreadView, event: ServerEvent, key: string): void {
  const { items } = view;
  if ("runId" in event && event.runId && !view.run && event.type !== "final" && event.type !== "error") {
    view.run = { id: event.runId };
  }
  switch (event.type) {
    case "run_started":
      view.run = { id: event.runId ?? "", startedAt: event.at };
      break;
    case "run_paused":
      view.run &&= { ...view.run, waitsFor: event.reason };
      for (const id of event.reason === "outcome_unknown" ? event.toolCallIds : []) {
        changeCall(items, id, { state: "waiting", isUnresolved: true });
      }
      break;
    case "run_resumed":
      view.run &&= { ...view.run, waitsFor: undefined };
      dropUnsettled(items);
      if (event.reason === "restart") add(items, { kind: "divider", key, text: "The server restarted" });
      break;
    case "content_delta":
    case "reasoning":
      addDelta(items, event);
      break;
    case "message":
      settle(items, event);
      break;
    case "message_discarded":
      dropUnsettled(items);
      break;
    case "tool_progress":
      addProgress(items, event);
      break;
    case "tool_call": {
      const call: CallItem = {
        kind: "call",
        key: event.id,
        name: event.name,
        args: event.args,
        state: "called",
      };
      // Calls are announced in the order in which they were written.
      items.splice(firstDraft(items), 1, call);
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
    case "tool_started":
      changeCall(items, event.toolCallId, {
        state: "running",
        startedAt: event.at,
        allowedBy: event.allowedBy,
      });
      break;
    case "tool_result": {
      const { output, warning } = event;
      changeCall(items, event.id, {
        state: "finished",
        output,
        warning,
        reports: undefined,
        isUnresolved: false,
      });
      break;
    }
    case "queue_updated":
      view.queue = event.items;
      view.isQueueHeld = event.held;
      break;
    case "tasks_updated":
      view.tasks = event.tasks;
      break;
    case "usage_updated":
      if (event.purpose === "agent") view.context = event;
      break;
    case "model_changed": {
      const text =
        event.cause === "fallback"
          ? `${event.previous} failed, so ${event.model} stands in`
          : `Model changed to ${event.model}`;
      add(items, { kind: "divider", key, text });
      break;
    }
    case "notice":
      // Its `model_changed` says the same.
      if (event.code !== "model_fallback") add(items, { kind: "notice", key, event });
      break;
    case "compaction_start":
      add(items, { kind: "compaction", key });
      break;
    case "compaction_finished": {
      const index = items.findLastIndex((item) => item.kind === "compaction" && !item.finished);
      items.splice(index < 0 ? items.length : index, 1, { kind: "compaction", key, finished: event });
      break;
    }
    case "final":
    case "error":
      // A message that was taken out of the queue ends as a run that never began.
      if (event.runId !== view.run?.id && event.type === "final") break;
      dropUnsettled(items);
      if (event.type === "error" && event.partialContent) {
        add(items, {
          ...draftMessage(`${key}-partial`, event.at),
          text: event.partialContent,
          state: "partial",
        });
      }
      add(
        items,
        event.type === "error"
          ? { kind: "error", key, event }
          : { kind: "footer", key, event, startedAt: view.run?.startedAt },
      );
      view.run = undefined;
      break;
    case "thread_updated":
    case "resource_updated":
      break;
    default:
      add(items, { kind: "unknown", key: `${key}-${items.length}`, event: event satisfies never });
  }
}

function isDraftCall(item: Item | undefined): item is CallItem {
  return item?.kind === "call" && item.state === "writing";
}

function firstDraft(items: Item[]): number {
  return items.findLastIndex((item) => !isDraftCall(item)) + 1;
}

/** Calls that are still being written stay last, since the journal has them after all else of their step. */
function add(items: Item[], item: Item): void {
  items.splice(firstDraft(items), 0, item);
}

function dropUnsettled(items: Item[]): void {
  const isUnsettled = (item: Item) =>
    isDraftCall(item) ||
    (item.kind === "message" && item.state === "streaming") ||
    (item.kind === "compaction" && !item.finished);
  for (let index = items.length - 1; index >= 0; index--) {
    const item = items[index];
    if (!item || item.kind === "footer" || item.kind === "error") return;
    if (isUnsettled(item)) items.splice(index, 1);
  }
}

function changeCall(items: Item[], id: string, changes: Partial<CallItem>): void {
  const index = items.findLastIndex((item) => item.key === id);
  const call = items[index];
  if (call?.kind === "call") items[index] = { ...call, ...changes };
}

function draftMessage(key: string, at: string): MessageItem {
  const empty = { text: "", reasoning: "", reasoningMs: null, files: [] };
  return { kind: "message", key, role: "assistant", origin: "model", state: "streaming", at, ...empty };
}

function findMessage(items: Item[], id: string): [number, MessageItem | undefined] {
  const index = items.findLastIndex((item) => item.kind === "message" && item.role === "assistant");
  const found = items[index];
  return found?.kind === "message" && found.key === id ? [index, found] : [-1, undefined];
}

function addDelta(items: Item[], event: ContentDeltaEvent | ReasoningEvent): void {
  const [index, found] = findMessage(items, event.messageId);
  if (found && found.state !== "streaming") return;
  const message = found ?? draftMessage(event.messageId, event.at);
  const field = event.type === "reasoning" ? "reasoning" : "text";
  const grown = { ...message, [field]: (event.offset === 0 ? "" : message[field]) + event.text };
  if (found) items[index] = grown;
  else add(items, grown);
}

function settle(items: Item[], event: MessageEvent): void {
  const [index] = findMessage(items, event.messageId);
  if (index >= 0) items.splice(index, 1);
  const joined = (type: "text" | "reasoning") =>
    event.parts
      .flatMap((part) => (part.type === type ? [part.text] : []))
      .join(event.role === "user" ? "\n\n" : "");
  const [text, reasoning] = [joined("text"), joined("reasoning")];
  const files = event.parts.filter((part) => part.type === "file");
  if (!(text.trim() || reasoning.trim() || files.length)) return;
  const { messageId: key, role, origin, reasoningMs, at } = event;
  const state = event.partial ? "partial" : "whole";
  add(items, { kind: "message", key, role, origin, text, reasoning, reasoningMs, files, state, at });
}

function addProgress(items: Item[], event: ToolProgressEvent): void {
  const isReport = event.channel !== "arguments";
  const key = isReport ? event.toolCallId : `draft-${event.toolCallId}-${event.tool}`;
  const call = items.findLast((item): item is CallItem => item.key === key);
  if (isReport) {
    if (call?.state === "running")
      changeCall(items, key, { reports: [...(call.reports ?? []), event.text].slice(-KEPT_REPORTS) });
  } else if (call) {
    changeCall(items, key, { written: (event.offset === 0 ? "" : call.written) + event.text });
  } else {
    items.push({ kind: "call", key, name: event.tool, state: "writing", written: event.text });
  }
}
