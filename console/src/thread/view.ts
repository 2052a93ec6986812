/** What a thread looks like, as the reducer makes it from events. */

import type {
  ApprovalResolvedEvent,
  BackgroundUpdatedEvent,
  CheckpointCreatedEvent,
  CompactionFinishedEvent,
  ErrorEvent,
  FilePart,
  FinalEvent,
  GoalUpdatedEvent,
  MessageEvent,
  NoticeEvent,
  QueueItem,
  RunPausedEvent,
  RunStartedEvent,
  ServerEvent,
  TaskItem,
  ThreadRewoundEvent,
  ToolOutput,
  UsageUpdatedEvent,
} from "../api/types.gen";

/** What a person asked, and the checkpoint from just before it. */
export interface Turn {
  checkpointId: string;
  /** Of the message that began it. */
  messageId: string;
  text: string;
}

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
  /** Missing without checkpoints, in a child run, and while the turn's start is not loaded. */
  turn?: Turn;
  /** On the message that begins a turn. */
  checkpoint?: CheckpointCreatedEvent;
}

export interface CallItem {
  kind: "call";
  key: string;
  name: string;
  /** Of the run that made the call, which may be a child. */
  runId: string;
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
  /** What it has put to the user. A form is an MCP server's, and comes while the call runs. */
  asks?: "question" | "plan" | "form";
  isAsking?: boolean;
  output?: ToolOutput;
  data?: Record<string, unknown>;
  warning?: string;
}

export type Item = (
  | MessageItem
  | CallItem
  | { kind: "divider"; key: string; text: string }
  | { kind: "notice"; key: string; event: NoticeEvent }
  | { kind: "compaction"; key: string; finished?: CompactionFinishedEvent }
  | { kind: "checkpoint"; key: string; event: CheckpointCreatedEvent }
  | { kind: "rewind"; key: string; event: ThreadRewoundEvent }
  | { kind: "footer"; key: string; event: FinalEvent; startedAt?: string; turn?: Turn }
  | { kind: "error"; key: string; event: ErrorEvent }
  | { kind: "unknown"; key: string; event: { type: string } }
) & {
  /** Of the event that made it. What is still being written has none. */
  seq?: number;
};

export interface ActiveRun {
  id: string;
  /** Unknown if the run began before the messages that are loaded. */
  startedAt?: string;
  waitsFor?: RunPausedEvent["reason"];
  checkpoint?: CheckpointCreatedEvent;
  turn?: Turn;
}

/** What the main agent and each child run have of their own. */
export interface Lane {
  items: Item[];
  run?: ActiveRun;
  tasks: TaskItem[];
}

export interface ChildRun extends Lane {
  id: string;
  /** Unknown if the run began before the messages that are loaded. */
  started?: RunStartedEvent;
  model?: string;
  tokens: number;
  ending?: FinalEvent | ErrorEvent;
}

export interface OutputPiece {
  channel: "stdout" | "stderr" | "status";
  /** In code points of its own channel. There may be gaps between pieces. */
  offset: number;
  text: string;
}

export type StoredEvent = Extract<ServerEvent, { seq: number | null }>;

export interface ThreadView extends Lane {
  /** The stored events that the view was made from. */
  events: StoredEvent[];
  lastSeq: number;
  /** By run, at any depth. */
  children: Record<string, ChildRun>;
  /** By the call that started it. */
  background: Record<string, BackgroundUpdatedEvent>;
  /** By call: the latest of what it has printed, in order. It goes with the result, or the end of a process. */
  outputs: Record<string, OutputPiece[]>;
  queue: QueueItem[];
  isQueueHeld: boolean;
  goal?: GoalUpdatedEvent;
  /** The latest request to the agent's model. */
  context?: UsageUpdatedEvent;
  /** Taken for a run that is about to start. */
  nextCheckpoint?: CheckpointCreatedEvent;
}

export const EMPTY_VIEW: ThreadView = {
  items: [],
  tasks: [],
  events: [],
  lastSeq: 0,
  children: {},
  background: {},
  outputs: {},
  queue: [],
  isQueueHeld: false,
};

export function isOngoing({ status }: BackgroundUpdatedEvent): boolean {
  return status === "queued" || status === "running" || status === "waiting";
}
