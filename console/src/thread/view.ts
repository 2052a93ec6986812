/** What a thread looks like, as the reducer makes it from events. */

import type {
  ApprovalResolvedEvent,
  CompactionFinishedEvent,
  ErrorEvent,
  FilePart,
  FinalEvent,
  MessageEvent,
  NoticeEvent,
  QueueItem,
  RunPausedEvent,
  TaskItem,
  ToolOutput,
  UsageUpdatedEvent,
} from "../api/types.gen";

export interface MessageItem {
  kind: "message";
  key: string;
  role: MessageEvent["role"];
  origin: MessageEvent["origin"];
  text: string;
  reasoning: string;
  reasoningMs: number | null;
  files: FilePart[];
  state: "streaming" | "whole" | "partial";
  at: string;
}

export interface CallItem {
  kind: "call";
  key: string;
  name: string;
  state: "writing" | "called" | "waiting" | "running" | "finished";
  args?: unknown;
  /** The arguments so far, while the model writes them. */
  written?: string;
  approvalId?: string;
  decision?: ApprovalResolvedEvent;
  /** The run waits until a person says whether it took effect. */
  isUnresolved?: boolean;
  startedAt?: string;
  allowedBy?: string;
  reports?: string[];
  output?: ToolOutput;
  warning?: string;
}

export type Item =
  | MessageItem
  | CallItem
  | { kind: "divider"; key: string; text: string }
  | { kind: "notice"; key: string; event: NoticeEvent }
  | { kind: "compaction"; key: string; finished?: CompactionFinishedEvent }
  | { kind: "footer"; key: string; event: FinalEvent; startedAt?: string }
  | { kind: "error"; key: string; event: ErrorEvent }
  | { kind: "unknown"; key: string; event: { type: string } };

export interface ActiveRun {
  id: string;
  /** Unknown if the run began before the messages that are loaded. */
  startedAt?: string;
  waitsFor?: RunPausedEvent["reason"];
}

export interface ThreadView {
  items: Item[];
  lastSeq: number;
  run?: ActiveRun;
  queue: QueueItem[];
  isQueueHeld: boolean;
  tasks: TaskItem[];
  /** The latest request to the agent's model. */
  context?: UsageUpdatedEvent;
}

export const EMPTY_VIEW: ThreadView = { items: [], lastSeq: 0, queue: [], isQueueHeld: false, tasks: [] };
