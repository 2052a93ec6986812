/** What samples are written with. */

import type { ComponentType } from "react";
import { type Options, serverNow } from "../../api/http";
import type { Approval, ApprovalContext, ServerEvent, ToolOutput } from "../../api/types.gen";

export const [THREAD, RUN, CALL] = ["thread_sample", "run_sample", "call_sample"];
export const ARGS = { order_id: "A17", amount: 89 };

export type Kind = ServerEvent["type"];
export type Of<K extends Kind> = Extract<ServerEvent, { type: K }>;
type Fields<K extends Kind> = Omit<Of<K>, "type" | "at" | "seq" | "threadId" | "runId">;

type Tab = ComponentType<{ threadId: string }>;

export interface Sample {
  /** Each `data-element` of the console is named by some sample, and visible once that has played. */
  elements: string[];
  cause: string;
  /** The stored ones get their `seq` from their place, counting from 1. */
  events: ServerEvent[];
  /** The calls whose rows start open. */
  opens?: string[];
  /** A tab of the workbench, drawn below the rows. */
  Tab?: Tab;
  /** Those of all the capabilities that have a share in the sample. */
  tabs?: Tab[];
}

/** By path: what a GET gives in place of the server. */
export type Readings = Record<string, (options: Options) => unknown>;

/** One capability's share of the catalogue. Each of its samples is played after the general one of that event. */
export interface Feature {
  samples: Partial<Record<Kind, Omit<Sample, "cause">>>;
  readings: (played: ServerEvent[], general: Readings) => Readings;
}

export function at(seconds: number): string {
  return new Date(serverNow() + seconds * 1000).toISOString();
}

const head = { at: at(0), threadId: THREAD, runId: RUN };
export const live = <K extends Kind>(type: K, fields: Fields<K>) => ({ type, ...head, ...fields }) as Of<K>;
export const stored = <K extends Kind>(type: K, fields: Fields<K>) =>
  ({ type, seq: 0, ...head, ...fields }) as Of<K>;

export const said = (role: "user" | "assistant", parts: Of<"message">["parts"]) =>
  stored("message", {
    messageId: role === "user" ? "request" : "reply",
    role,
    origin: role === "user" ? "user" : "model",
    parts,
    partial: false,
    reasoningMs: null,
  });
export const result = (id: string, output: Partial<ToolOutput>, data?: Record<string, unknown>) =>
  stored("tool_result", {
    id,
    output: {
      label: "lookup_order",
      status: "succeeded",
      content: "",
      return_code: null,
      duration_ms: 42,
      ...output,
    },
    ...(data && { data }),
  });
export const toolCall = (id: string, name: string, args: unknown) =>
  stored("tool_call", { id, name, args, providerCallId: id });
export const started = stored("run_started", {
  trigger: "user",
  task: "reply",
  model: "large-model",
  agent: null,
  mode: null,
  parentToolCallId: null,
});
export const page = <T>(...items: T[]) => ({ items, next: null });

/** A built-in's call that waits for approval: its events, and what its card reads. */
export function heldCall(id: string, tool: string, args: Record<string, unknown>, own: Partial<Approval>) {
  const approvalId = `approval_of_${id}`;
  const readings = (general: Readings): Readings => ({
    [`/approvals/${approvalId}`]: (options): Approval => ({
      ...(general["/approvals/approval_sample"]?.(options) as Approval),
      ...{ id: approvalId, toolCallId: id, server: "sayso", tool, args, rule: null },
      ...own,
    }),
    [`/approvals/${approvalId}/context`]: (options): ApprovalContext => ({
      ...(general["/approvals/approval_sample/context"]?.(options) as ApprovalContext),
      ...{ rules: [], inputSchema: null, hints: {} },
    }),
  });
  return {
    called: toolCall(id, tool, args),
    held: stored("tool_approval_requested", { id, approvalId, name: tool, args, expiresAt: at(900) }),
    readings,
  };
}
