/** All that it shows comes from the server's record, and nothing from the model's account of the call. */

import { useQueryClient } from "@tanstack/react-query";
import { type KeyboardEvent, useRef } from "react";
import { useCommand } from "../api/hooks";
import { route } from "../api/http";
import type { Approval, ApprovalContext } from "../api/types.gen";
import { ApprovalFacts } from "../approval/ApprovalFacts";
import { Arguments } from "../approval/Arguments";
import { type DecisionControls, DecisionForm, type Mode } from "../approval/DecisionForm";
import { moveFocusOn } from "../approval/focus";
import { Preview } from "../approval/Preview";
import { APPROVAL_STATUSES, resourceOf, useApproval } from "../approval/records";
import { useMeantKeys } from "../approval/useSteadiness";
import { Revealed, revealed } from "../content/Revealed";
import { shortened, wordsFor } from "../thread/toolWords";
import { Badge, StatusLabel } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Time } from "../ui/Facts";
import { classes, span } from "../ui/format";
import { useKept, useNow } from "../ui/hooks";
import { hasMod, singleKey } from "../ui/keyboard";
import { ErrorNote, Pending } from "../ui/States";

const NO_HINTS: ApprovalContext["hints"] = {};
const VERBS_FOR_PATHS: Record<string, string> = { grep: "Search in", lsp_inspect: "Inspect code in" };
const FORM_KEYS: Record<string, Mode> = { e: "edit", d: "deny", a: "grant" };

export function ApprovalCard({ id, inThread }: { id: string; inThread?: boolean }) {
  const { approval, context, ...reading } = useApproval(id);
  if (approval && context) return <Card approval={approval} context={context} inThread={inThread} />;
  return (
    <div className="min-h-40 rounded-md border">
      <Pending of={reading} />
    </div>
  );
}

interface Props {
  approval: Approval;
  context: ApprovalContext;
  inThread?: boolean;
}

function Card({ approval, context, inThread }: Props) {
  const { id, inputHash } = approval;
  const card = useRef<HTMLElement>(null);
  const controls = useRef<DecisionControls>(null);
  const { onFocus, isMeant } = useMeantKeys();
  // Another approver's edit may arrive out of sight, after this person has read the arguments.
  const [readHash, setReadHash] = useKept(`read-${id}`, inputHash);

  function review() {
    setReadHash(inputHash);
    card.current?.focus({ preventScroll: true });
    card.current?.scrollIntoView();
  }

  function onKeyDown(event: KeyboardEvent) {
    const form = FORM_KEYS[singleKey(event) ?? ""];
    if (event.key === "Enter" && hasMod(event)) controls.current?.submit(isMeant(event));
    else if (form) controls.current?.open(form);
    else if (!(event.key === "Escape" && controls.current?.close())) return;
    event.preventDefault();
  }

  const isPending = approval.status === "pending";
  return (
    <section
      ref={card}
      tabIndex={-1}
      aria-label={`Approval of ${revealed(approval.tool)}`}
      data-element="ApprovalCard"
      data-waiting={isPending ? "" : undefined}
      onFocus={onFocus}
      onKeyDown={onKeyDown}
      className={classes(
        "scroll-my-4 rounded-md border bg-page",
        isPending && "border-amber-line ring-1 ring-amber-line",
      )}
    >
      <Headline approval={approval} context={context} />
      <div className="space-y-3 px-4 pt-2 pb-4">
        <Preview preview={approval.preview} args={approval.args} />
        <Arguments
          args={approval.args}
          schema={context.inputSchema}
          title={approval.originalArgs ? "Arguments, as edited" : undefined}
        />
        {approval.originalArgs != null && (
          <Arguments
            args={approval.originalArgs}
            schema={context.inputSchema}
            title="What the agent asked for"
          />
        )}
        <ApprovalFacts approval={approval} context={context} inThread={inThread} />
      </div>
      {isPending && (
        <DecisionForm
          key={inputHash}
          ref={controls}
          approval={approval}
          context={context}
          onReview={readHash === inputHash ? undefined : review}
          onDecided={() => moveFocusOn(card.current)}
          onClosed={() => card.current?.focus()}
        />
      )}
      {approval.status === "approved" && context.mayDeny && <Revoke id={id} />}
    </section>
  );
}

function Headline({ approval, context }: Props) {
  const isPending = approval.status === "pending";
  const { tool, args, preview } = approval;
  const isBuiltIn = approval.server === "sayso";
  const words = wordsFor(tool, args, isBuiltIn, context.inputSchema);
  const resource = resourceOf(approval);
  const target = resource ? shortened(resource) : words.target;
  // The resource of a search is where it looks, not what it looks for.
  const verb = isBuiltIn && resource ? (VERBS_FOR_PATHS[tool] ?? words.verb) : words.verb;
  const { destructiveHint, openWorldHint } = isBuiltIn ? NO_HINTS : context.hints;
  return (
    <div
      className={classes(
        "rounded-t-md border-b px-4 py-3",
        isPending ? "border-amber-line/40 bg-amber-soft" : "bg-side",
      )}
    >
      <div className="flex flex-wrap items-center justify-between gap-x-4 font-medium text-xs">
        <StatusLabel {...APPROVAL_STATUSES[approval.status]} />
        {isPending && <Expiry at={approval.expiresAt} />}
      </div>
      <h2 className="wrap-anywhere mt-1.5 font-semibold text-[0.9375rem] leading-6">
        <Revealed text={preview?.kind === "browser" && preview.action !== "goto" ? `${verb} on` : verb} />{" "}
        {target && (
          <span className="font-medium font-mono text-base">
            <Revealed text={target} />
          </span>
        )}
      </h2>
      <p className="wrap-anywhere flex flex-wrap items-center gap-x-2 gap-y-1 text-muted">
        <span>
          <span className="mono">
            <Revealed text={approval.tool} />
          </span>{" "}
          {isBuiltIn ? "built in" : `on ${approval.server}`}
        </span>
        {preview?.kind === "delete" && <Badge tone="red">Destructive</Badge>}
        {preview?.kind === "command" && preview.network && <Badge tone="red">Uses the network</Badge>}
        {preview?.kind === "command" && !preview.sandboxed && <Badge tone="red">Not sandboxed</Badge>}
        {preview?.kind === "browser" && <Badge>Uses the network</Badge>}
        {destructiveHint === true && <Badge tone="red">Destructive, says its server</Badge>}
        {openWorldHint === true && <Badge>Uses the network, says its server</Badge>}
      </p>
    </div>
  );
}

function Expiry({ at }: { at: string }) {
  const left = Date.parse(at) - useNow();
  return (
    <span className={left < 60_000 ? "text-red" : "font-normal text-muted"}>
      <Time at={at}>{left > 0 ? `Denied in ${span(left)} if nobody answers` : "Expired"}</Time>
    </span>
  );
}

function Revoke({ id }: { id: string }) {
  const cache = useQueryClient();
  const revoke = useCommand((api) =>
    api("POST", route`/approvals/${id}/revoke`).finally(() =>
      cache.invalidateQueries({ queryKey: ["approvals", id] }),
    ),
  );
  return (
    <div className="flex flex-wrap items-center gap-3 border-t px-4 py-3">
      <Button busy={revoke.isPending} onClick={() => revoke.mutate()}>
        Revoke
      </Button>
      <span className="text-muted">The call has not started yet.</span>
      <ErrorNote error={revoke.error} className="basis-full" />
    </div>
  );
}
