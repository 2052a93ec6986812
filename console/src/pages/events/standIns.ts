/** What the samples' elements read in place of the server. It follows the events that have been played. */

import { toast } from "sonner";
import { type Request, serverNow } from "../../api/http";
import type {
  AgentInfo,
  Approval,
  ApprovalContext,
  Server,
  ServerEvent,
  Spending,
  Thread,
  Verdict,
} from "../../api/types.gen";

export const [THREAD, RUN, CALL] = ["thread_sample", "run_sample", "call_sample"];
export const ARGS = { order_id: "A17", amount: 89 };

export function at(seconds: number): string {
  return new Date(serverNow() + seconds * 1000).toISOString();
}

const RULE = {
  name: "refunds over 20",
  place: "safety.approval.rules[0]",
  action: "ask" as const,
  when: "args.amount > 20",
  reason: null,
  approvers: [],
  quorum: 1,
};
const VERDICT: Verdict = { problems: [], action: "ask", rules: [RULE], resource: null };
const AGENT: AgentInfo = {
  version: "",
  models: ["large-model", "small-model"].map((name) => ({
    name,
    provider: "sample",
    contextWindow: 200_000,
    missingKey: null,
  })),
  starters: [],
  compactionTokens: 100_000,
  maxFileBytes: 0,
  maxFilesPerMessage: 0,
};
const CONTEXT: ApprovalContext = {
  mayApprove: true,
  mayDeny: true,
  hasVoted: false,
  refusal: null,
  mayReadThread: false,
  mayStopRun: true,
  grantScopes: ["thread", "user"],
  rules: [RULE],
  unansweredCallId: null,
  description: "Pay money back to the customer.",
  hints: { destructiveHint: true },
  inputSchema: { properties: { order_id: { type: "string" }, amount: { type: "number" } } },
};
const SPENDING: Spending = {
  runId: RUN,
  purpose: "agent",
  inputTokens: 84_000,
  outputTokens: 310,
  cachedTokens: 80_000,
  reasoningTokens: 0,
  cost: 0.04,
  estimated: false,
};

export function standInFor(played: () => ServerEvent[]): Request {
  const last = <K extends ServerEvent["type"]>(type: K) =>
    played().findLast((event): event is Extract<ServerEvent, { type: K }> => event.type === type);
  const page = <T>(...items: T[]) => ({ items, next: null });

  const thread = (): Thread => ({
    id: THREAD,
    title: last("thread_updated")?.title ?? "",
    status: last("thread_updated")?.status ?? "idle",
    model: last("model_changed")?.model ?? null,
    ...{ owner: "admin", pinned: false, archived: false, unread: false, queueHeld: false, lastSeq: 0 },
    ...{ activeAt: at(0), createdAt: at(0), updatedAt: at(0) },
  });
  const approval = (): Approval => ({
    status: last("tool_approval_resolved")?.status ?? "pending",
    ...{
      id: "approval_sample",
      tenant: "default",
      runId: RUN,
      threadId: THREAD,
      toolCallId: CALL,
      idempotencyKey: CALL,
    },
    ...{
      source: "api",
      server: "shop",
      tool: "refund_order",
      args: ARGS,
      originalArgs: null,
      inputHash: "",
      resource: null,
    },
    ...{ rule: RULE.name, requestedBy: "admin", decisions: [], createdAt: at(0), expiresAt: at(900) },
    terms: [{ approvers: [], quorum: 1, selfApproval: true, approvedBy: [] }],
  });
  const server = (): Server => ({
    name: "shop",
    transport: "stdio",
    status: last("resource_updated") ? "disconnected" : "connected",
    tools: 2,
    lastError: null,
    faults: [],
  });

  const readings: Record<string, (isPlainList: boolean) => unknown> = {
    "/agent": () => AGENT,
    "/tools": () => page(),
    "/servers": () => page(server()),
    "/threads": (isPlainList) => (isPlainList ? page(thread()) : page()),
    [`/threads/${THREAD}`]: thread,
    [`/threads/${THREAD}/usage`]: () => page(SPENDING),
    "/approvals/approval_sample": approval,
    "/approvals/approval_sample/context": () => CONTEXT,
    "/approvals/approval_sample/check": () => VERDICT,
  };
  return async <T>(...[method, path, options]: Parameters<Request>) => {
    const reading = method === "GET" || path.endsWith("/check") ? readings[path] : undefined;
    if (!reading) toast("This is a sample, so nothing was sent.");
    return (reading?.(options?.query?.pinned === false) ?? { events: [], before: null }) as T;
  };
}
