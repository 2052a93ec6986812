import { useQuery } from "@tanstack/react-query";
import { Ban, CircleCheck, CircleX, Hand, TimerOff } from "lucide-react";
import { use } from "react";
import { useCaller, useHas } from "../api/caller";
import { ApiContext, readPages, useGet } from "../api/hooks";
import { isRefusal, type Page, route } from "../api/http";
import { isRecord } from "../api/json";
import type { Approval, ApprovalContext, Call, Question, Tool } from "../api/types.gen";
import type { Status } from "../ui/Badge";

const PAGE_SIZE = 200;
const MAX_PAGES = 5;
/** `sayso mcp` is a process of its own, and no event tells of the approvals that it asks for. */
const REREAD_MS = 15_000;

export const APPROVAL_STATUSES: Record<Approval["status"], Status> = {
  pending: { tone: "amber", icon: Hand, word: "Needs approval" },
  approved: { tone: "green", icon: CircleCheck, word: "Approved" },
  consumed: { tone: "green", icon: CircleCheck, word: "Approved" },
  denied: { tone: "red", icon: CircleX, word: "Denied" },
  expired: { tone: "neutral", icon: TimerOff, word: "Expired" },
  revoked: { tone: "neutral", icon: Ban, word: "Revoked" },
};

export const SOURCES: Record<string, string> = {
  api: "Agent",
  schedule: "Schedule",
  trigger: "Trigger",
  mcp: "MCP client",
  invoke: "/invoke",
  run: "sayso run",
};

export function useApproval(id: string) {
  const record = useGet<Approval>(route`/approvals/${id}`, { refetchInterval: REREAD_MS });
  const context = useGet<ApprovalContext>(route`/approvals/${id}/context`, { refetchInterval: REREAD_MS });
  const refetch = () => Promise.all([record.refetch(), context.refetch()]);
  const approval = isRefusal(record.error) ? undefined : record.data;
  return { approval, context: context.data, error: record.error ?? context.error, refetch };
}

/** The target that policy judged, unless that is only the hash of all the arguments. */
export function resourceOf({ resource }: Approval): string | null {
  return resource?.startsWith("input:") ? null : resource;
}

/** `service:storefront` as "the service storefront". */
export function viaInWords(via: string): string {
  return `the ${via.replace(":", " ")}`;
}

/** Undefined while they are not known. */
export function useTools(): Tool[] | undefined {
  const enabled = useCaller().has("user", "approver", "auditor");
  return useGet<Page<Tool>>("/tools", { enabled }).data?.items;
}

/** It tells which arguments are secret. Undefined while that is not known, and null for a tool that is gone. */
export function useInputSchema(tool: string | null): Record<string, unknown> | null | undefined {
  const tools = useTools();
  const schema = tools?.find((one) => one.name === tool)?.definition.inputSchema;
  return tools && (isRecord(schema) ? schema : null);
}

/** All that waits for a person, soonest expiry first. */
export function useWaiting() {
  const api = use(ApiContext);
  const approvals = useQuery({
    queryKey: ["approvals", "waiting"],
    refetchInterval: REREAD_MS,
    async queryFn() {
      const query = { status: "pending", decidable: true, limit: PAGE_SIZE };
      const { items, hasMore } = await readPages<Approval>(api, "/approvals", query, MAX_PAGES);
      return { items: items.sort((a, b) => a.expiresAt.localeCompare(b.expiresAt)), hasMore };
    },
  });
  const enabled = useCaller().has("user", "approver", "auditor");
  const calls = useGet<Page<Call>>("/calls", {
    query: { status: "outcome_unknown", limit: PAGE_SIZE },
    enabled,
  });
  const unresolved = calls.data?.items ?? [];
  const [isUser, mayAsk, mayPlan] = [useCaller().has("user"), useHas("askUser"), useHas("modes")];
  const asked = useGet<Page<Question>>("/questions", {
    query: { status: "pending", limit: PAGE_SIZE },
    enabled: isUser && (mayAsk || mayPlan),
  });
  const questions = asked.data?.items ?? [];
  const total = (approvals.data?.items.length ?? 0) + unresolved.length + questions.length;
  return { approvals, unresolved, questions, total };
}
