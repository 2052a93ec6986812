/** The part of a card that decides: its four actions, and the form of whichever is open. */

import { useQueryClient } from "@tanstack/react-query";
import { Check } from "lucide-react";
import { type Ref, use, useEffect, useImperativeHandle, useRef } from "react";
import { useCommand } from "../api/hooks";
import { route } from "../api/http";
import { isRecord } from "../api/json";
import type { Approval, ApprovalContext, NewDecision, Remember } from "../api/types.gen";
import { OnlineContext } from "../live/useLiveStream";
import { Button } from "../ui/Button";
import { useKept } from "../ui/hooks";
import { ErrorNote } from "../ui/States";
import { ArgumentsEditor } from "./ArgumentsEditor";
import { GrantChoices } from "./GrantChoices";
import { useSteadiness } from "./useSteadiness";
import { useVerdict, VerdictNote } from "./Verdict";

export type Mode = "approve" | "edit" | "deny" | "grant";
export interface DecisionControls {
  open: (mode: Mode) => void;
  submit: () => void;
  /** False if no form was open. */
  close: () => boolean;
}

const SUBMIT_WORDS = {
  approve: "Approve once",
  edit: "Approve with changes",
  deny: "Deny call",
  grant: "Approve and allow",
};

interface Props {
  approval: Approval;
  context: ApprovalContext;
  ref: Ref<DecisionControls>;
  onDecided: () => void;
  onClosed: () => void;
}

export function DecisionForm({ approval, context, ref, onDecided, onClosed }: Props) {
  const { id, inputHash } = approval;
  const initial = isRecord(approval.args) ? approval.args : {};
  const [mode, setMode] = useKept<Mode>(`mode-${id}-${inputHash}`, "approve");
  const [reason, setReason] = useKept(`reason-${id}`, "");
  const [edited, setEdited] = useKept<Record<string, unknown> | null>(`edit-${id}-${inputHash}`, initial);
  const [grant, setGrant] = useKept<Required<Remember>>(`grant-${id}`, {
    scope: context.grantScopes[0] ?? "user",
    anyResource: false,
    expiresIn: "24h",
  });
  const { verdict, error: checkError } = useVerdict(
    route`/approvals/${id}/check`,
    mode === "edit" ? edited : null,
  );
  const [form, bar] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const { wasSteady, isSteady } = useSteadiness(bar, `${inputHash} ${mode}`);
  const isOnline = use(OnlineContext);
  const cache = useQueryClient();

  const decide = useCommand(async (api, { andStop, ...body }: NewDecision & { andStop?: boolean }) => {
    try {
      await api("POST", route`/approvals/${id}/decision`, { body: { ...body, inputHash } });
      if (andStop) await api("POST", route`/runs/${approval.runId}/cancel`);
      onDecided();
    } finally {
      await cache.invalidateQueries({ queryKey: ["approvals", id] });
    }
  });

  const mayOpen: Record<Mode, boolean> = {
    approve: true,
    edit: isOnline && context.mayApprove,
    deny: isOnline && context.mayDeny,
    grant: isOnline && context.grantScopes.length > 0,
  };
  const isEditValid = !!verdict?.action && verdict.action !== "deny";
  const maySubmit =
    isOnline &&
    mayOpen[mode] &&
    (mode === "approve" ? context.mayApprove && !context.hasVoted : mode !== "edit" || isEditValid);
  const denial: NewDecision = { decision: "deny", reason: reason.trim() || null };

  function submit() {
    if (!maySubmit || decide.isPending) return;
    if (mode === "deny") decide.mutate(denial);
    else if (isSteady())
      decide.mutate({
        decision: "approve",
        args: mode === "edit" ? edited : null,
        remember: mode === "grant" ? grant : null,
      });
  }

  const hasJustOpened = useRef(false);
  function open(next: Mode) {
    if (!mayOpen[next]) return;
    hasJustOpened.current = true;
    decide.reset();
    setMode(next);
  }
  function close() {
    if (mode === "approve") return false;
    setEdited(initial);
    open("approve");
    onClosed();
    return true;
  }
  useImperativeHandle(ref, () => ({ open, submit, close }));
  useEffect(() => {
    if (hasJustOpened.current)
      form.current
        ?.querySelector<HTMLElement>("input:checked, input:not([type=radio]), textarea, select")
        ?.focus();
    hasJustOpened.current = false;
  });

  const hindrance = !isOnline
    ? "Offline. You can decide once the connection is back."
    : context.hasVoted
      ? "You have approved. It needs somebody else's yes too."
      : context.refusal;
  return (
    <>
      <div ref={form} className="space-y-3 border-t px-4 py-3 empty:hidden">
        {mode === "edit" && (
          <>
            <ArgumentsEditor
              initial={edited ?? initial}
              schema={context.inputSchema}
              problems={verdict?.problems ?? []}
              onChange={setEdited}
            />
            <div role="status" className="min-h-5">
              {verdict && <VerdictNote verdict={verdict} />}
            </div>
            {approval.terms.some((term) => term.approvedBy.length) && (
              <p className="text-muted">An edit resets the votes so far.</p>
            )}
            <ErrorNote error={checkError} />
          </>
        )}
        {mode === "deny" && (
          <label className="block space-y-1">
            <span className="caption">Reason (optional). The agent reads it.</span>
            <textarea
              className="field block"
              rows={2}
              maxLength={2000}
              value={reason}
              onChange={(event) => setReason(event.target.value)}
            />
          </label>
        )}
        {mode === "grant" && (
          <GrantChoices approval={approval} scopes={context.grantScopes} grant={grant} onChange={setGrant} />
        )}
        {decide.error && <ErrorNote error={decide.error} />}
      </div>
      <div
        ref={bar}
        className="bottom-0 flex flex-wrap items-center gap-2 rounded-b-md border-t bg-page px-4 py-3 max-md:sticky max-md:*:grow"
      >
        <Button
          look={mode === "deny" ? "danger" : "primary"}
          icon={mode === "deny" ? undefined : Check}
          className={mode === "approve" ? "max-md:basis-full" : undefined}
          busy={decide.isPending}
          disabled={!maySubmit}
          aria-disabled={mode !== "deny" && !wasSteady}
          onClick={submit}
        >
          {SUBMIT_WORDS[mode]}
        </Button>
        {mode === "approve" ? (
          <>
            <Button disabled={!mayOpen.deny} onClick={() => open("deny")}>
              Deny
            </Button>
            <Button disabled={!mayOpen.edit} aria-label="Edit arguments" onClick={() => open("edit")}>
              <span>
                Edit<span className="max-md:hidden"> arguments</span>
              </span>
            </Button>
            {context.grantScopes.length > 0 && (
              <Button disabled={!mayOpen.grant} onClick={() => open("grant")}>
                Always allow
              </Button>
            )}
          </>
        ) : (
          <>
            {mode === "deny" && context.mayStopRun && (
              <Button
                disabled={!maySubmit || decide.isPending}
                onClick={() => decide.mutate({ ...denial, andStop: true })}
              >
                Deny and stop
              </Button>
            )}
            <Button look="quiet" onClick={close}>
              Cancel
            </Button>
          </>
        )}
        {hindrance && <p className="basis-full text-muted">{hindrance}</p>}
      </div>
    </>
  );
}
