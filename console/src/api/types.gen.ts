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
  | ModelChangedEvent
  | UsageUpdatedEvent
  | CompactionStartEvent
  | CompactionFinishedEvent
  | ThreadUpdatedEvent
  | ResourceUpdatedEvent
  | NoticeEvent
  | FinalEvent
  | ErrorEvent;

export interface Root {
  event?: ServerEvent;
}
/**
 * A run has left the queue and begun.
 */
export interface RunStartedEvent {
  type: "run_started";
  trigger: "user";
  task: "compact" | "reply" | "retry";
  model: string;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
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
}
/**
 * A whole message, which replaces its deltas.
 */
export interface MessageEvent {
  type: "message";
  messageId: string;
  role: "assistant" | "user";
  origin: "model" | "repair" | "steer" | "user";
  parts: (TextPart | ReasoningPart | FilePart)[];
  partial: boolean;
  reasoningMs: number | null;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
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
}
/**
 * A piece of a call's arguments as the model writes them, or a running tool's report.
 */
export interface ToolProgressEvent {
  type: "tool_progress";
  toolCallId: string;
  tool: string;
  channel: "arguments" | "status";
  offset: number;
  text: string;
  at: string;
  threadId: string;
  runId: string;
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
}
/**
 * A call's one result as the model gets it, with a warning if it broke its output schema.
 */
export interface ToolResultEvent {
  type: "tool_result";
  id: string;
  output: ToolOutput;
  warning?: string;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
}
export interface ToolOutput {
  label: string;
  status: "denied" | "error" | "succeeded";
  denied_reason?:
    "approval_expired" | "approval_invalid" | "approval_revoked" | "policy_deny" | "user_denied";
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
  reason: "outcome_unknown" | "tool_approval";
  toolCallIds: string[];
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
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
}
export interface TaskItem {
  id: string;
  content: string;
  activeForm: string;
  status: "completed" | "in_progress" | "pending";
}
/**
 * A person chose another model for the thread, or a fallback stands in for one call.
 */
export interface ModelChangedEvent {
  type: "model_changed";
  model: string;
  previous: string;
  cause: "fallback" | "user";
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
}
/**
 * What one model call used.
 */
export interface UsageUpdatedEvent {
  type: "usage_updated";
  model: string;
  purpose: "agent" | "summary" | "title";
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
}
/**
 * Older messages are being replaced by a summary, for the model alone.
 */
export interface CompactionStartEvent {
  type: "compaction_start";
  before: ContextSize;
  seq: number | null;
  at: string;
  threadId: string | null;
  runId: string | null;
}
export interface ContextSize {
  messages: number;
  chars: number;
}
/**
 * The summary that the model now sees in place of older messages.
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
 * An MCP server, a grant, or a call whose outcome is unknown has changed.
 */
export interface ResourceUpdatedEvent {
  type: "resource_updated";
  kind: "call" | "grant" | "server";
  id: string;
  status: string;
  detail: string | null;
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
}
export interface Problem {
  type: string;
  title: string;
  status: number;
  code: string;
  detail: string;
}
export interface Run {
  id: string;
  threadId: string;
  parentRunId: string | null;
  status: "cancelled" | "completed" | "failed" | "queued" | "running" | "waiting";
  user: string;
  model: string;
  output: unknown;
  error: Failure | null;
  usage: Usage;
  createdAt: string;
  finishedAt: string | null;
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
export interface NewRun {
  input: string | (Text | Image | File)[];
  /**
   * @maxItems 10
   */
  fileIds?: string[];
  threadId?: string | null;
  model?: string | null;
  context?: Record<string, unknown>;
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
}
export interface ModelChoice {
  name: string;
  provider: string;
  contextWindow: number | null;
  missingKey: string | null;
}
export interface EventType {
  type: string;
  meaning: string;
  stored: boolean;
  schema: Record<string, unknown>;
}
export interface Activity {
  id: string;
  seq: number;
  at: string;
  type: "approval" | "auth" | "policy_decision" | "server" | "tool_call";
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
  unansweredCallId: string | null;
  description: string | null;
  hints: Record<string, unknown>;
  inputSchema: Record<string, unknown> | null;
}
export interface Rule {
  name: string;
  place: string;
  action: "allow" | "ask" | "deny";
  when: string | null;
  reason: string | null;
  approvers: string[];
  quorum: number;
}
export interface Verdict {
  problems: string[];
  action: ("allow" | "ask" | "deny") | null;
  rules: Rule[];
  resource: string | null;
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
export interface Finding {
  outcome: "did_not_happen" | "happened";
  note?: string | null;
}
export interface Upload {
  id: string;
  filename: string;
  mediaType: string;
  size: number;
  width: number | null;
  height: number | null;
}
export interface Grant {
  id: string;
  user: string;
  threadId: string | null;
  server: string;
  tool: string;
  resource: string | null;
  createdBy: string;
  createdAt: string;
  expiresAt: string | null;
  revokedAt: string | null;
  lastUsedAt: string | null;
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
    | ModelChangedEvent
    | UsageUpdatedEvent
    | CompactionStartEvent
    | CompactionFinishedEvent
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
    | ModelChangedEvent
    | UsageUpdatedEvent
    | CompactionStartEvent
    | CompactionFinishedEvent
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
export interface Server {
  name: string;
  transport: string;
  status: "connected" | "disconnected";
  tools: number;
  lastError: string | null;
  faults: string[];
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
}
export interface QueueChanges {
  /**
   * @maxItems 100
   */
  order?: string[];
  held?: boolean | null;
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
}
export interface Acceptance {
  hash?: string | null;
}
