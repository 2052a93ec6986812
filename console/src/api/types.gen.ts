// Generated from the server's schema by `make console`. Do not edit.

export type ServerEvent =
  | RunStartedEvent
  | ContentDeltaEvent
  | ReasoningEvent
  | MessageEvent
  | MessageDiscardedEvent
  | ToolCallEvent
  | ToolProgressEvent
  | ApprovalRequestedEvent
  | ApprovalResolvedEvent
  | ToolStartedEvent
  | ToolResultEvent
  | RunPausedEvent
  | RunResumedEvent
  | QueueUpdatedEvent
  | TasksUpdatedEvent
  | GoalUpdatedEvent
  | ModeChangedEvent
  | BackgroundUpdatedEvent
  | CheckpointCreatedEvent
  | ThreadRewoundEvent
  | ModelChangedEvent
  | UsageUpdatedEvent
  | CompactionStartEvent
  | CompactionFinishedEvent
  | MemoryUpdatedEvent
  | ThreadUpdatedEvent
  | ResourceUpdatedEvent
  | NoticeEvent
  | FinalEvent
  | ErrorEvent;

export interface Root {
  event?: ServerEvent;
}
/**
 * A run has begun: on a message, a schedule or a trigger, as a child, or to hear of background work.
 */
export interface RunStartedEvent {
  type: "run_started";
  trigger: "background" | "schedule" | "subagent" | "trigger" | "user";
  task: "call" | "compact" | "reply" | "report" | "retry";
  model: string;
  agent: string | null;
  mode: string | null;
  parentToolCallId: string | null;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * A piece of the reply's text. An offset of 0 replaces what came before.
 */
export interface ContentDeltaEvent {
  type: "content_delta";
  messageId: string;
  offset: number;
  text: string;
  at: string;
  threadId: string;
  runId: string;
  parentRunId?: string;
}
/**
 * A piece of the model's reasoning.
 */
export interface ReasoningEvent {
  type: "reasoning";
  messageId: string;
  offset: number;
  text: string;
  at: string;
  threadId: string;
  runId: string;
  parentRunId?: string;
}
/**
 * A whole message, which replaces its deltas.
 */
export interface MessageEvent {
  type: "message";
  messageId: string;
  role: "assistant" | "user";
  origin: "background" | "judge" | "model" | "repair" | "schedule" | "steer" | "trigger" | "user";
  parts: (TextPart | ReasoningPart | FilePart)[];
  partial: boolean;
  reasoningMs: number | null;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
export interface TextPart {
  type: "text";
  text: string;
}
export interface ReasoningPart {
  type: "reasoning";
  text: string;
}
export interface FilePart {
  type: "file";
  mediaType: string;
  filename: string;
  fileId?: string;
}
/**
 * The deltas of a message are void, because the model call is tried again.
 */
export interface MessageDiscardedEvent {
  type: "message_discarded";
  messageId: string;
  at: string;
  threadId: string;
  runId: string;
  parentRunId?: string;
}
/**
 * The model has asked for a tool. Nothing has run yet.
 */
export interface ToolCallEvent {
  type: "tool_call";
  id: string;
  name: string;
  args: unknown;
  providerCallId: string;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * A piece of a call's arguments as the model writes them, a tool's report, or a command's output.
 */
export interface ToolProgressEvent {
  type: "tool_progress";
  toolCallId: string;
  tool: string;
  channel: "arguments" | "status" | "stderr" | "stdout";
  offset: number;
  text: string;
  at: string;
  threadId: string;
  runId: string;
  parentRunId?: string;
}
/**
 * The gate holds a call until a person decides.
 */
export interface ApprovalRequestedEvent {
  type: "tool_approval_requested";
  id: string;
  approvalId: string;
  name: string;
  args: unknown;
  expiresAt: string;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * An approval has changed. It stays pending after a vote short of its quorum.
 */
export interface ApprovalResolvedEvent {
  type: "tool_approval_resolved";
  approvalId: string;
  toolCallId: string;
  status: "approved" | "consumed" | "denied" | "expired" | "pending" | "revoked";
  by: string | null;
  reason: string | null;
  editedArguments: Record<string, unknown> | null;
  grant: string | null;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * The intent to run a call is on disk, and the call is being sent.
 */
export interface ToolStartedEvent {
  type: "tool_started";
  toolCallId: string;
  allowedBy: string;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * A call's one result as the model gets it, with a warning if it broke its output schema.
 */
export interface ToolResultEvent {
  type: "tool_result";
  id: string;
  output: ToolOutput;
  warning?: string;
  data?: Record<string, unknown>;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
export interface ToolOutput {
  label: string;
  status: "denied" | "error" | "succeeded";
  denied_reason?:
    | "already_done"
    | "approval_expired"
    | "approval_invalid"
    | "approval_revoked"
    | "policy_deny"
    | "user_denied";
  content: string;
  return_code: number | null;
  args?: unknown;
  duration_ms: number;
  truncated?: boolean;
  code?: string;
}
/**
 * A run waits for a person, and takes no memory meanwhile.
 */
export interface RunPausedEvent {
  type: "run_paused";
  reason: "outcome_unknown" | "plan" | "question" | "tool_approval";
  toolCallIds: string[];
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * A run goes on, after a person's answer or a restart of the server.
 */
export interface RunResumedEvent {
  type: "run_resumed";
  reason: "answered" | "restart";
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * The messages that wait behind the current run. After a stop or an error they are held.
 */
export interface QueueUpdatedEvent {
  type: "queue_updated";
  items: QueueItem[];
  held: boolean;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
export interface QueueItem {
  id: string;
  text: string;
  fileIds: string[];
  steer: boolean;
  truncated: boolean;
}
/**
 * The agent's whole task list.
 */
export interface TasksUpdatedEvent {
  type: "tasks_updated";
  tasks: TaskItem[];
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
export interface TaskItem {
  id: string;
  content: string;
  activeForm: string;
  status: "completed" | "in_progress" | "pending";
}
/**
 * The thread's goal was set, judged, paused, resumed or cleared.
 */
export interface GoalUpdatedEvent {
  type: "goal_updated";
  objective: string;
  status: "active" | "cleared" | "done" | "paused";
  iteration: number;
  maxIterations: number;
  passed: boolean | null;
  reason: string | null;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * The thread is in another mode, which holds from the next tool call.
 */
export interface ModeChangedEvent {
  type: "mode_changed";
  mode: string;
  previous: string;
  cause: "plan" | "rewind" | "user";
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * A background task or process has changed. A task's id is that of its run.
 */
export interface BackgroundUpdatedEvent {
  type: "background_updated";
  id: string;
  kind: "process" | "task";
  toolCallId: string;
  label: string;
  status: "cancelled" | "done" | "failed" | "lost" | "queued" | "running" | "waiting";
  createdAt: string;
  exitCode: number | null;
  result: string | null;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * The thread can be rewound to this point, or forked from it.
 */
export interface CheckpointCreatedEvent {
  type: "checkpoint_created";
  checkpointId: string;
  cause: "rewind" | "turn" | "user";
  label: string | null;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * The conversation, the files or both are again as at a checkpoint. The events between stay on record.
 */
export interface ThreadRewoundEvent {
  type: "thread_rewound";
  checkpointId: string;
  what: "both" | "conversation" | "files";
  toSeq: number;
  files: string[];
  by: string;
  undoCheckpointId: string;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * A person or a mode chose another model for the thread, or a fallback stands in for one call.
 */
export interface ModelChangedEvent {
  type: "model_changed";
  model: string;
  previous: string;
  cause: "fallback" | "mode" | "user";
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * What one model call used.
 */
export interface UsageUpdatedEvent {
  type: "usage_updated";
  model: string;
  purpose: "agent" | "judge" | "memory" | "summary" | "title";
  inputTokens: number;
  outputTokens: number;
  cachedTokens: number;
  reasoningTokens: number;
  cost: number | null;
  estimated: boolean;
  contextTokens: number | null;
  contextWindow: number | null;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * Older messages are being replaced by a summary or by notes, for the model alone.
 */
export interface CompactionStartEvent {
  type: "compaction_start";
  before: ContextSize;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
export interface ContextSize {
  messages: number;
  chars: number;
}
/**
 * The summary or the notes that the model now sees in place of older messages.
 */
export interface CompactionFinishedEvent {
  type: "compaction_finished";
  before: ContextSize;
  after: ContextSize;
  droppedCount: number;
  summary: string;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * Messages are turned into notes, notes are merged or take their messages' place, or one is edited.
 */
export interface MemoryUpdatedEvent {
  type: "memory_updated";
  cycleId: string;
  operation: "activate" | "edit" | "observe" | "reflect";
  status: "done" | "failed" | "started";
  model: string | null;
  messageTokens: number;
  observationTokens: number;
  error: string | null;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * One of the caller's threads was made, has changed, or is gone.
 */
export interface ThreadUpdatedEvent {
  type: "thread_updated";
  threadId: string;
  change: "changed" | "created" | "deleted";
  title: string;
  status: "failed" | "idle" | "running" | "waiting";
  pinned: boolean;
  archived: boolean;
  unread: boolean;
  activeAt: string;
  at: string;
}
/**
 * Something that a client may have read has changed, such as an MCP server, a file or a schedule.
 */
export interface ResourceUpdatedEvent {
  type: "resource_updated";
  kind:
    | "browser"
    | "call"
    | "grant"
    | "index"
    | "memory"
    | "preview"
    | "process"
    | "question"
    | "schedule"
    | "server"
    | "workspace";
  id: string;
  status: string;
  detail: string | null;
  threadId?: string;
  at: string;
}
/**
 * Something worth knowing that ends nothing, such as a retry.
 */
export interface NoticeEvent {
  type: "notice";
  level: "info" | "warning";
  code: string;
  message: string;
  retryAt: string | null;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
/**
 * A run has finished, or was cancelled.
 */
export interface FinalEvent {
  type: "final";
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
  content: string;
  structured?: unknown;
  stopReason: string;
  steps: number;
  truncated: boolean;
  usage: RunUsage;
}
export interface RunUsage {
  inputTokens: number;
  outputTokens: number;
}
/**
 * A run has failed.
 */
export interface ErrorEvent {
  type: "error";
  code: string;
  message: string;
  retriable: boolean;
  details?: Record<string, unknown>;
  partialContent?: string;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
  parentRunId?: string;
}
export interface Problem {
  type: string;
  title: string;
  status: number;
  code: string;
  detail: string;
}
export interface SearchResults {
  items: FoundThread[];
  next: string | null;
  mode: "keyword and meaning" | "keyword only";
  indexing: boolean;
}
export interface FoundThread {
  id: string;
  title: string;
  owner: string;
  pinned: boolean;
  archived: boolean;
  status: "failed" | "idle" | "running" | "waiting";
  unread: boolean;
  model: string | null;
  mode: string | null;
  queueHeld: boolean;
  lastSeq: number;
  activeAt: string;
  createdAt: string;
  updatedAt: string;
  match: MessageMatch | null;
}
export interface MessageMatch {
  messageId: string;
  seq: number;
  role: "assistant" | "user";
  at: string;
  snippet: Piece[];
}
export interface Piece {
  text: string;
  isMatch: boolean;
}
export interface SubagentResult {
  kind: "subagent";
  runId: string;
  agentType: string;
  status: "cancelled" | "completed" | "failed";
  text: string;
  error: string | null;
  usage: ChildUsage;
  changedFiles: string[];
}
export interface ChildUsage {
  inputTokens: number;
  outputTokens: number;
}
export interface BackgroundStarted {
  kind: "background_started";
  taskId: string;
}
export interface BackgroundTasks {
  kind: "background_tasks";
  tasks: TaskReport[];
}
export interface TaskReport {
  taskId: string;
  label: string;
  status: "cancelled" | "done" | "failed" | "lost" | "queued" | "running" | "waiting";
  result: string | null;
}
export interface TasksResult {
  kind: "tasks";
  total: number;
  pending: number;
  inProgress: number;
  completed: number;
  allCompleted: boolean;
  openTasks: Task[];
}
export interface Task {
  id: string;
  content: string;
  activeForm: string;
  status: "completed" | "in_progress" | "pending";
}
export interface GoalResult {
  kind: "goal";
  objective: string;
  maxIterations: number;
}
export interface Run {
  id: string;
  threadId: string;
  parentRunId: string | null;
  agent: string | null;
  background: boolean;
  status: "cancelled" | "completed" | "failed" | "queued" | "running" | "waiting";
  user: string;
  model: string;
  output: unknown;
  error: Failure | null;
  usage: Usage;
  createdAt: string;
  finishedAt: string | null;
  schedule: ScheduleRef | null;
  via: string | null;
}
export interface Failure {
  code: string;
  message: string;
  details: Record<string, unknown> | null;
}
export interface Usage {
  inputTokens: number;
  outputTokens: number;
}
export interface ScheduleRef {
  id: string;
  name: string;
}
export interface NewRun {
  input: string | (Text | Image | File)[];
  /**
   * @maxItems 10
   */
  fileIds?: string[];
  threadId?: string | null;
  model?: string | null;
  context?: Record<string, unknown>;
  mode?: string;
  goal?: NewGoal;
  web?: boolean;
  timezone?: string;
  onBehalfOf?: OnBehalfOf;
}
export interface Text {
  type: "text";
  text: string;
  providerOptions?: Record<string, unknown> | null;
}
export interface Image {
  type: "image";
  image: string | Record<string, unknown>;
  mediaType?: string | null;
  providerOptions?: Record<string, unknown> | null;
}
export interface File {
  type: "file";
  data: string | Record<string, unknown>;
  mediaType: string;
  filename?: string | null;
  providerOptions?: Record<string, unknown> | null;
}
export interface NewGoal {
  objective: string;
  maxIterations?: number | null;
}
export interface OnBehalfOf {
  user: string;
  roles?: string[] | null;
}
export interface Guidance {
  input: string | (Text | Image | File)[];
  /**
   * @maxItems 10
   */
  fileIds?: string[];
}
export interface Rewording {
  input: string;
}
export interface Thread {
  id: string;
  title: string;
  owner: string;
  pinned: boolean;
  archived: boolean;
  status: "failed" | "idle" | "running" | "waiting";
  unread: boolean;
  model: string | null;
  mode: string | null;
  queueHeld: boolean;
  lastSeq: number;
  activeAt: string;
  createdAt: string;
  updatedAt: string;
}
export interface ThreadChanges {
  title?: string | null;
  pinned?: boolean | null;
  archived?: boolean | null;
  unread?: boolean | null;
  model?: string | null;
  mode?: string | null;
}
export interface QueueChanges {
  /**
   * @maxItems 100
   */
  order?: string[];
  held?: boolean | null;
}
export interface History {
  events: (
    | RunStartedEvent
    | ContentDeltaEvent
    | ReasoningEvent
    | MessageEvent
    | MessageDiscardedEvent
    | ToolCallEvent
    | ToolProgressEvent
    | ApprovalRequestedEvent
    | ApprovalResolvedEvent
    | ToolStartedEvent
    | ToolResultEvent
    | RunPausedEvent
    | RunResumedEvent
    | QueueUpdatedEvent
    | TasksUpdatedEvent
    | GoalUpdatedEvent
    | ModeChangedEvent
    | BackgroundUpdatedEvent
    | CheckpointCreatedEvent
    | ThreadRewoundEvent
    | ModelChangedEvent
    | UsageUpdatedEvent
    | CompactionStartEvent
    | CompactionFinishedEvent
    | MemoryUpdatedEvent
    | ThreadUpdatedEvent
    | ResourceUpdatedEvent
    | NoticeEvent
    | FinalEvent
    | ErrorEvent
  )[];
  standing: (
    | RunStartedEvent
    | ContentDeltaEvent
    | ReasoningEvent
    | MessageEvent
    | MessageDiscardedEvent
    | ToolCallEvent
    | ToolProgressEvent
    | ApprovalRequestedEvent
    | ApprovalResolvedEvent
    | ToolStartedEvent
    | ToolResultEvent
    | RunPausedEvent
    | RunResumedEvent
    | QueueUpdatedEvent
    | TasksUpdatedEvent
    | GoalUpdatedEvent
    | ModeChangedEvent
    | BackgroundUpdatedEvent
    | CheckpointCreatedEvent
    | ThreadRewoundEvent
    | ModelChangedEvent
    | UsageUpdatedEvent
    | CompactionStartEvent
    | CompactionFinishedEvent
    | MemoryUpdatedEvent
    | ThreadUpdatedEvent
    | ResourceUpdatedEvent
    | NoticeEvent
    | FinalEvent
    | ErrorEvent
  )[];
  before: number | null;
  lastSeq: number;
}
export interface Spending {
  runId: string | null;
  purpose: string;
  inputTokens: number;
  outputTokens: number;
  cachedTokens: number;
  reasoningTokens: number;
  cost: number | null;
  estimated: boolean;
}
export interface Upload {
  id: string;
  filename: string;
  mediaType: string;
  size: number;
  width: number | null;
  height: number | null;
}
export interface Approval {
  id: string;
  tenant: string;
  status: "approved" | "consumed" | "denied" | "expired" | "pending" | "revoked";
  runId: string;
  threadId: string | null;
  toolCallId: string;
  source: string;
  server: string;
  tool: string;
  args: unknown;
  originalArgs: unknown;
  inputHash: string;
  resource: string | null;
  rule: string | null;
  terms: Term[];
  requestedBy: string;
  decisions: Decision[];
  createdAt: string;
  expiresAt: string;
  idempotencyKey: string;
  agents: string[];
  preview:
    (DiffPreview | NewFilePreview | DeletePreview | CommandPreview | SchedulePreview | BrowserPreview) | null;
  schedule: ScheduleRef | null;
  via: string | null;
}
export interface Term {
  approvers: string[];
  quorum: number;
  selfApproval: boolean;
  approvedBy: string[];
}
export interface Decision {
  approver: string;
  authenticated: boolean;
  decision: "approve" | "deny" | "revoke";
  reason: string | null;
  at: string;
  inputHash: string | null;
}
export interface DiffPreview {
  kind: "diff";
  path: string;
  diff: string;
  added: number;
  removed: number;
  truncated: boolean;
  beforeHash: string;
}
/**
 * Its content is among the arguments.
 */
export interface NewFilePreview {
  kind: "new_file";
  path: string;
  size: number;
}
export interface DeletePreview {
  kind: "delete";
  path: string;
  type: "directory" | "file" | "link";
  entries: string[];
  count: number;
  size: number;
}
export interface CommandPreview {
  kind: "command";
  command: string;
  cwd: string;
  timeoutSeconds: number;
  network: boolean;
  background: boolean;
  sandboxed: boolean;
}
export interface SchedulePreview {
  kind: "schedule";
  name: string;
  prompt: string;
  cadence: string;
  cron: string | null;
  timezone: string;
  target: "new_thread" | "this_thread";
  nextFires: string[];
}
export interface BrowserPreview {
  kind: "browser";
  action: "click" | "dialog" | "evaluate" | "goto" | "hover" | "press" | "select" | "type";
  url: string;
  host: string;
  element?: string | null;
  text?: string | null;
}
export interface NewDecision {
  decision: "approve" | "deny";
  reason?: string | null;
  args?: Record<string, unknown> | null;
  inputHash?: string | null;
  remember?: boolean | ("thread" | "user") | Remember | null;
}
export interface Remember {
  scope?: "thread" | "user";
  anyResource?: boolean;
  /**
   * A duration, or `never`.
   */
  expiresIn?: string;
}
export interface Revocation {
  reason?: string | null;
}
export interface ApprovalContext {
  mayApprove: boolean;
  mayDeny: boolean;
  hasVoted: boolean;
  refusal: string | null;
  mayReadThread: boolean;
  mayStopRun: boolean;
  grantScopes: ("thread" | "user")[];
  rules: Rule[];
  limits: Rule[];
  unansweredCallId: string | null;
  description: string | null;
  hints: Record<string, unknown>;
  inputSchema: Record<string, unknown> | null;
  bound: Record<string, unknown>;
}
export interface Rule {
  name: string;
  place: string;
  action: "allow" | "ask" | "deny";
  when: string | null;
  reason: string | null;
  approvers: string[];
  quorum: number;
  once: Once | null;
  budget: Budget | null;
  background: boolean;
}
export interface Once {
  resource: string;
  seconds: number;
  doneBy: string | null;
}
export interface Budget {
  sum: string | null;
  per: "resource" | "tenant" | "user";
  seconds: number;
  above: string;
  spent: string | null;
  amount: string | null;
}
export interface Verdict {
  problems: string[];
  action: ("allow" | "ask" | "deny") | null;
  rules: Rule[];
  resource: string | null;
  preview?:
    (DiffPreview | NewFilePreview | DeletePreview | CommandPreview | SchedulePreview | BrowserPreview) | null;
  askedBy?: string | null;
}
export interface Trial {
  args: Record<string, unknown>;
}
export interface Call {
  id: string;
  tenant: string;
  status: string;
  runId: string;
  threadId: string | null;
  approvalId: string | null;
  source: string;
  server: string;
  tool: string;
  args: unknown;
  inputHash: string;
  requestedBy: string;
  via: string | null;
  resolution: Resolution | null;
  startedAt: string;
  finishedAt: string | null;
}
export interface Resolution {
  outcome: "did_not_happen" | "happened";
  note: string | null;
  by: string;
  at: string;
}
export interface WholeOutput {
  content: string;
}
export interface Finding {
  outcome: "did_not_happen" | "happened";
  note?: string | null;
}
export interface Grant {
  id: string;
  user: string;
  threadId: string | null;
  server: string;
  tool: string;
  resource: string | null;
  circumstances: string | null;
  createdBy: string;
  createdAt: string;
  expiresAt: string | null;
  revokedAt: string | null;
  lastUsedAt: string | null;
}
export interface QuestionResult {
  kind: "question";
  status: "answered" | "expired" | "skipped";
  selected: string[];
  text: string | null;
}
export interface PlanResult {
  kind: "plan";
  status: "approved" | "changes_requested" | "expired" | "rejected" | "withdrawn";
  editedPlan?: string | null;
  feedback?: string | null;
}
export interface Question {
  id: string;
  status: "answered" | "closed" | "expired" | "pending" | "skipped";
  runId: string;
  threadId: string;
  toolCallId: string;
  owner: string;
  agents: string[];
  schedule: ScheduleRef | null;
  ask: QuestionAsk | PlanAsk | FormAsk;
  answer: (QuestionAnswer | PlanAnswer | FormAnswer) | null;
  answeredBy: string | null;
  answeredAt: string | null;
  createdAt: string;
  expiresAt: string;
}
export interface QuestionAsk {
  kind: "question";
  question: string;
  options: Option[];
  multiSelect: boolean;
}
export interface Option {
  label: string;
  description?: string;
}
export interface PlanAsk {
  kind: "plan";
  title: string;
  plan: string;
  version?: number;
  previousPlan?: string | null;
}
/**
 * An MCP server's elicitation. The message and the schema are that server's own words.
 */
export interface FormAsk {
  kind: "form";
  server: string;
  tool: string;
  message: string;
  schema: Record<string, unknown>;
}
export interface QuestionAnswer {
  kind: "question";
  selected: string[];
  text: string | null;
}
export interface PlanAnswer {
  kind: "plan";
  decision: "approve" | "reject" | "request_changes";
  editedPlan: string | null;
  feedback: string | null;
}
export interface FormAnswer {
  kind: "form";
  content: Record<string, unknown>;
}
/**
 * A question takes selected and text, a plan takes decision, plan and feedback, a form takes content.
 */
export interface NewAnswer {
  questionId?: string | null;
  toolCallId?: string | null;
  skip?: boolean;
  /**
   * @maxItems 8
   */
  selected?: string[];
  text?: string | null;
  decision?: ("approve" | "reject" | "request_changes") | null;
  plan?: string | null;
  feedback?: string | null;
  content?: Record<string, unknown> | null;
}
export interface Activity {
  id: string;
  seq: number;
  at: string;
  type: "approval" | "auth" | "policy_decision" | "schedule" | "server" | "thread" | "tool_call" | "trigger";
  status: string;
  tenant: string;
  user: string | null;
  runId: string | null;
  source: string | null;
  server: string | null;
  tool: string | null;
  callId: string | null;
  args: unknown;
  originalArgs: unknown;
  rule: string | null;
  approvalId: string | null;
  decidedBy: string[] | null;
  configHash: string;
  mode: string | null;
  reason: string | null;
  durationMs: number | null;
  hash: string;
  via: string | null;
}
export interface PublicKey {
  key: string;
  pem: string;
}
export interface Story {
  callId: string | null;
  steps: Step[];
  result: string | null;
  chain: ChainCheck;
}
export interface Step {
  at: string;
  stage: "asked" | "decision" | "other" | "result" | "rule" | "sent" | "trigger";
  text: string;
  args?: {
    [k: string]: unknown;
  };
  activityId?: string | null;
}
export interface ChainCheck {
  firstSeq: number;
  lastSeq: number;
  isAll: boolean;
  fault: string | null;
}
export interface Tool {
  name: string;
  server: string;
  verdicts: string[];
  verdictsForCaller: ("allow" | "ask" | "deny")[];
  byDefault: ("allow" | "ask" | "deny") | null;
  rules: Rule[];
  hints: Record<string, unknown>;
  held: boolean;
  definition: Record<string, unknown>;
  hash: string;
  acceptedDefinition: Record<string, unknown> | null;
  bound: Record<string, unknown>;
  address: string | null;
}
export interface Acceptance {
  hash?: string | null;
}
export interface Server {
  name: string;
  transport: string;
  status: "connected" | "disconnected";
  tools: number;
  lastError: string | null;
  faults: string[];
}
export interface Me {
  user: string;
  tenant: string;
  roles: string[];
}
export interface AgentInfo {
  version: string;
  models: ModelChoice[];
  starters: string[];
  compactionTokens: number;
  maxFileBytes: number;
  maxFilesPerMessage: number;
  capabilities: string[];
  modes: ModeChoice[];
  maxGoalIterations: number | null;
}
export interface ModelChoice {
  name: string;
  provider: string;
  contextWindow: number | null;
  missingKey: string | null;
}
export interface ModeChoice {
  id: string;
  tools: string[] | null;
  next: string | null;
}
export interface EventType {
  type: string;
  meaning: string;
  stored: boolean;
  schema: Record<string, unknown>;
}
export interface UiChatRequest {
  id: string;
  messages?: UiMessage[];
  message?: UiMessage | null;
  trigger?: "regenerate-message" | "submit-message";
  messageId?: string | null;
  sayso?: ChatOptions;
  /**
   * Ignored.
   */
  system?: {
    [k: string]: unknown;
  };
  /**
   * Ignored.
   */
  tools?: {
    [k: string]: unknown;
  };
}
export interface UiMessage {
  id: string;
  role: "assistant" | "system" | "user";
  parts: Record<string, unknown>[];
  metadata?: unknown;
}
/**
 * For the run that a new message starts, as in `POST /runs`.
 */
export interface ChatOptions {
  context?: Record<string, unknown>;
  model?: string | null;
  mode?: string;
  timezone?: string;
}
export interface UiHistory {
  threadId: string | null;
  messages: UiMessage[];
  before: number | null;
}
export interface AguiRunInput {
  threadId: string;
  runId: string;
  messages: Record<string, unknown>[];
  resume?: AguiResumeEntry[] | null;
  forwardedProps?: AguiProps | null;
  /**
   * Ignored.
   */
  tools?: {
    [k: string]: unknown;
  };
  /**
   * Ignored.
   */
  context?: {
    [k: string]: unknown;
  };
  /**
   * Ignored.
   */
  state?: {
    [k: string]: unknown;
  };
}
export interface AguiResumeEntry {
  interruptId: string;
  status: "cancelled" | "resolved";
  payload?: {
    [k: string]: unknown;
  };
}
export interface AguiProps {
  sayso?: ChatOptions;
}
export interface Goal {
  objective: string;
  status: "active" | "cleared" | "done" | "paused";
  iteration: number;
  maxIterations: number;
  passed: boolean | null;
  reason: string | null;
}
export interface GoalChanges {
  status?: ("active" | "paused") | null;
  maxIterations?: number | null;
}
export interface FileTextResult {
  kind: "file_text";
  path: string;
  content: string;
  offset: number;
  lines: number;
  totalLines: number;
  truncated: boolean;
}
export interface FileInfoResult {
  kind: "file_info";
  path: string;
  type: "directory" | "file";
  size: number;
  modifiedAt: string;
  mediaType?: string | null;
  fileId?: string | null;
  width?: number | null;
  height?: number | null;
}
export interface FileChangeResult {
  kind: "file_change";
  path: string;
  created: boolean;
  size: number;
  diff: string;
  added: number;
  removed: number;
  truncated: boolean;
}
export interface FileTreeResult {
  kind: "file_tree";
  path: string;
  entries: ListedFile[];
  truncated: boolean;
}
export interface ListedFile {
  path: string;
  type: "directory" | "file" | "link" | "other";
  depth: number;
  size: number;
}
export interface MatchesResult {
  kind: "matches";
  matches: LineMatch[];
  truncated: boolean;
  skipped: number;
}
export interface LineMatch {
  path: string;
  line: number;
  text: string;
  before: string[];
  after: string[];
}
export interface DeletionResult {
  kind: "deletion";
  path: string;
  type: "directory" | "file" | "link";
  count: number;
  size: number;
}
export interface NewFolderResult {
  kind: "new_folder";
  path: string;
  created: boolean;
}
export interface WorkspaceStatus {
  scope: "thread" | "user";
  readOnly: boolean;
  sandbox: "isolated" | "none" | "unavailable";
  sandboxFault: string | null;
  protectedPaths: string[];
}
export interface WorkspaceEntries {
  items: WorkspaceEntry[];
  truncated: boolean;
}
export interface WorkspaceEntry {
  path: string;
  type: "directory" | "file" | "link" | "other";
  size: number;
  ignored: boolean;
  protected: boolean;
}
export interface WorkspaceFile {
  path: string;
  size: number;
  mediaType: string;
  text: string | null;
  truncated: boolean;
}
export interface CommandResult {
  kind: "command";
  processId: string | null;
  toolCallId: string;
  command: string;
  status: "cancelled" | "done" | "failed" | "lost" | "running";
  exitCode: number | null;
  timedOut: boolean;
  endedBy: string | null;
  durationMs: number;
  background: boolean;
  sandboxed: boolean;
  stdout?: string;
  stderr?: string;
  truncated?: boolean;
  tests?: Tests | null;
  stackTrace?: StackTrace | null;
}
/**
 * The counts are of all cases, even where `cases` holds only the first.
 */
export interface Tests {
  total: number;
  passed: number;
  failed: number;
  skipped: number;
  cases: ReportedCase[];
}
export interface ReportedCase {
  name: string;
  status: "error" | "failed" | "passed" | "skipped";
  suite?: string | null;
  durationMs?: number | null;
  message?: string | null;
  detail?: string | null;
  file?: string | null;
  line?: number | null;
  path?: string | null;
}
export interface StackTrace {
  error: string;
  message: string;
  frames: StackFrame[];
  omittedFrames?: number;
  language: string;
  causes?: RaisedError[];
}
export interface StackFrame {
  file: string;
  line?: number | null;
  column?: number | null;
  function?: string | null;
  code?: string | null;
  path?: string | null;
}
export interface RaisedError {
  error: string;
  message: string;
  frames: StackFrame[];
  omittedFrames?: number;
}
export interface Process {
  id: string;
  runId: string;
  toolCallId: string;
  command: string;
  cwd: string;
  network: boolean;
  background: boolean;
  sandboxed: boolean;
  status: "cancelled" | "done" | "failed" | "lost" | "running";
  exitCode: number | null;
  endedBy:
    | ("agent" | "crash" | "lifetime" | "memory" | "person" | "processes" | "shutdown" | "stop" | "timeout")
    | null;
  startedAt: string;
  endedAt: string | null;
}
export interface ProcessOutput {
  process: Process;
  pieces: ProcessPiece[];
  next: number;
  hasMore: boolean;
}
export interface ProcessPiece {
  position: number;
  channel: "stderr" | "stdout";
  offset: number;
  text: string;
}
export interface Checkpoint {
  id: string;
  label: string | null;
  cause: "rewind" | "turn" | "user";
  seq: number;
  runId: string | null;
  createdAt: string;
  hasFiles: boolean;
  leftOut: LeftOutFile[];
  leftOutCount: number;
}
export interface LeftOutFile {
  path: string;
  reason: "ignored" | "over_limit" | "special" | "too_large" | "unreadable";
}
export interface NewCheckpoint {
  label: string;
}
export interface ChangedFile {
  path: string;
  change: "added" | "deleted" | "modified";
}
export interface CheckpointDiff {
  path: string;
  diff: string;
  added: number;
  removed: number;
  binary: boolean;
  truncated: boolean;
}
export interface RewindPreview {
  id: string;
  hasFiles: boolean;
  files: RewindFile[];
  unrestorable: string[];
  leftOut: LeftOutFile[];
  leftOutCount: number;
  irreversible: LastingEffect[];
  irreversibleCount: number;
  processes: string[];
}
export interface RewindFile {
  path: string;
  kind: "directory" | "file" | "link";
  action: "delete" | "recreate" | "restore";
  conflict: ("outside" | "uncertain") | null;
}
export interface LastingEffect {
  callId: string;
  reach: "browser" | "image" | "mcp" | "memory" | "network" | "process" | "schedule" | "unsandboxed";
  server: string;
  tool: string;
  target: string | null;
  status: string;
}
export interface Rewound {
  undoCheckpointId: string;
  files: string[];
  conflicts: string[];
  failed: UnrestoredFile[];
  run: Run | null;
}
export interface UnrestoredFile {
  path: string;
  reason: string;
}
export interface NewRewind {
  checkpointId: string;
  what?: "both" | "conversation" | "files";
  /**
   * The conflicts to restore as well.
   */
  overwrite?: string[];
  previewId?: string | null;
  /**
   * Then send the turn's message again.
   */
  resend?: boolean;
  input?: string | null;
}
export interface NewFork {
  checkpointId?: string | null;
  title?: string | null;
}
/**
 * A list is null where the server did not tell, which is not the same as empty.
 */
export interface Inspection {
  kind: "inspection";
  path: string;
  line: number;
  column: number;
  symbol: string;
  language: string;
  type: string | null;
  definitions: SourcePlace[] | null;
  implementations: SourcePlace[] | null;
  diagnostics: SourceProblem[] | null;
  notes: string[];
}
/**
 * Lines and columns count from 1.
 */
export interface SourcePlace {
  file: string;
  inWorkspace: boolean;
  line: number;
  text?: string | null;
}
export interface SourceProblem {
  line: number;
  column: number;
  severity: "error" | "hint" | "information" | "warning";
  message: string;
  code?: string | null;
}
export interface WorkingMemoryResult {
  kind: "working_memory";
  diff: string;
  added: number;
  removed: number;
  version: number;
}
export interface RecallResult {
  kind: "recall";
  passages: Passage[];
}
export interface Passage {
  threadId: string;
  title: string;
  messages: RecalledMessage[];
}
export interface RecalledMessage {
  messageId: string;
  seq: number;
  role: string;
  at: string;
  text: string;
  isMatch: boolean;
}
export interface ProfileNote {
  content: string;
  previous: string | null;
  version: number;
  maxChars: number;
  updatedAt: string | null;
}
export interface ProfileChange {
  content: string;
  version: number;
}
export interface ProfileRevert {
  version: number;
}
export interface MemoryNote {
  id: string;
  text: string;
  priority: "high" | "low" | "medium";
  at: string;
  origin: "corrected" | "merged" | "observed";
  shared: boolean;
  sources: NoteSource[];
}
export interface NoteSource {
  threadId: string;
  title: string;
  seq: number;
  messageId: string;
}
export interface NoteChanges {
  text?: string | null;
  priority?: ("high" | "low" | "medium") | null;
}
export interface ThreadMemory {
  scope: "thread" | "user";
  excluded: boolean;
  takesNotes: boolean;
  messageTokens: number;
  unobservedTokens: number;
  observeTokens: number;
  observationTokens: number;
  reflectTokens: number;
  cycles: MemoryCycle[];
}
export interface MemoryCycle {
  id: string;
  threadId: string;
  operation: "activate" | "edit" | "observe" | "reflect";
  status: "done" | "failed" | "started";
  at: string;
  model: string | null;
  messageTokens: number;
  observationTokens: number;
  error: string | null;
}
export interface ThreadMemoryChanges {
  excluded: boolean;
}
export interface FoundPassages {
  kind: "sources";
  passages: FoundPassage[];
  notes: string[];
}
export interface FoundPassage {
  sourceId: string;
  title: string;
  uri: string;
  location: string | null;
  snippet: string;
  score: number;
}
export interface Source {
  id: string;
  title: string;
  uri: string;
  location: string | null;
  passage: string;
  notedAt: string;
}
export interface KnowledgeCollection {
  name: string;
  kind: "folder" | "uploads";
  description: string;
  status: "indexing" | "ready";
  fault: string | null;
  documents: DocumentCounts;
  passages: number;
  embedded: number | null;
  editors: string[];
  mayEdit: boolean;
  extensions: string[];
  maxFileBytes: number;
}
export interface DocumentCounts {
  indexed: number;
  partial: number;
  failed: number;
  pending: number;
  skipped: number;
}
export interface KnowledgeDocument {
  id: string;
  name: string;
  title: string | null;
  status: "failed" | "indexed" | "partial" | "pending" | "skipped";
  fault: string | null;
  size: number;
  passages: number;
  uploadedBy: string | null;
  updatedAt: string;
}
export interface ImageResult {
  kind: "image";
  fileId: string;
  mediaType: string;
  width: number;
  height: number;
}
export interface RemoteImage {
  url: string;
}
export interface VoiceInfo {
  stt: boolean;
  tts: boolean;
}
export interface Transcription {
  text: string;
}
export interface Utterance {
  text: string;
}
export interface SchedulesResult {
  kind: "schedules";
  schedules: ListedSchedule[];
  now: string;
  userTimezone: string;
}
export interface ListedSchedule {
  id: string;
  name: string;
  prompt: string;
  cadence: string;
  cron: string | null;
  timezone: string;
  target: "new_thread" | "this_thread";
  status: "active" | "done" | "paused";
  pauseReason:
    ("agent" | "failures" | "fault" | "owner_lost" | "removed_from_file" | "thread_lost" | "user") | null;
  nextFires: string[];
  lastOutcome: ("cancelled" | "completed" | "failed" | "queued" | "running" | "skipped" | "waiting") | null;
}
export interface Schedule {
  id: string;
  name: string;
  owner: string;
  prompt: string;
  cadence: string;
  cron: string | null;
  at: string | null;
  timezone: string;
  target: "new_thread" | "this_thread";
  threadId: string | null;
  fileKey: string | null;
  status: "active" | "done" | "paused";
  pauseReason:
    ("agent" | "failures" | "fault" | "owner_lost" | "removed_from_file" | "thread_lost" | "user") | null;
  failures: number;
  nextFires: string[];
  lastFire: ScheduleFire | null;
  createdAt: string;
}
export interface ScheduleFire {
  id: string;
  number: number;
  fireAt: string;
  createdAt: string;
  manual: boolean;
  outcome: "cancelled" | "completed" | "failed" | "queued" | "running" | "skipped" | "waiting";
  skipReason:
    ("owner_lost" | "previous_unfinished" | "queue_full" | "restored_from_backup" | "thread_lost") | null;
  missed: number;
  missedSince: string | null;
  runId: string | null;
  threadId: string | null;
  error: Failure | null;
}
export interface NewSchedule {
  cron?: string | null;
  at?: string | null;
  timezone?: string | null;
  prompt: string;
  name?: string | null;
  target?: ("new_thread" | "this_thread") | null;
  threadId?: string | null;
  context?: Record<string, unknown>;
}
export interface ScheduleTimes {
  cadence: string;
  timezone: string;
  nextFires: string[];
}
export interface ScheduleTiming {
  cron?: string | null;
  at?: string | null;
  timezone?: string | null;
}
export interface ScheduleChanges {
  prompt?: string;
  name?: string;
  cron?: string;
  at?: string;
  timezone?: string;
  target?: "new_thread" | "this_thread";
}
export interface BrowserResult {
  kind: "browser";
  tabs: BrowserTab[];
  dialog?: BrowserDialog | null;
  blocked?: string[];
  notes?: string[];
  httpStatus?: number | null;
  sourceId?: string | null;
  element?: string | null;
  snapshot?: string | null;
  nextOffset?: number | null;
  fileId?: string | null;
  value?: string | null;
}
export interface BrowserTab {
  id: string;
  url: string;
  title: string;
  active: boolean;
}
export interface BrowserDialog {
  tabId: string;
  type: string;
  message: string;
}
export interface BrowserFrame {
  tabId: string;
  jpeg: string;
}
export interface BrowserState {
  status: "closed" | "open";
  tabs?: BrowserTab[];
  dialog?: BrowserDialog | null;
}
/**
 * It has no address: an approver may read the journal, and a token opens the workspace.
 */
export interface PreviewResult {
  kind: "preview";
  path?: string | null;
  processId?: string | null;
  port?: number | null;
}
export interface WebPreview {
  toolCallId: string;
  path: string | null;
  processId: string | null;
  port: number | null;
  status: "ended" | "ready";
  baseUrl: string | null;
  expiresAt: string | null;
  hasOwnOrigin: boolean;
}
