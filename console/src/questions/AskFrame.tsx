/** What a question, a plan and a form share while they wait. Only an approval has an amber frame. */

import { type KeyboardEvent, type ReactNode, useRef } from "react";
import { Link } from "wouter";
import type { NewAnswer } from "../api/types.gen";
import { useMeantKeys, useSteadiness } from "../approval/useSteadiness";
import { Revealed } from "../content/Revealed";
import { StatusLabel } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Time } from "../ui/Facts";
import { classes, span } from "../ui/format";
import { useNow } from "../ui/hooks";
import { hasMod } from "../ui/keyboard";
import { ErrorNote } from "../ui/States";
import { chainOf, KINDS } from "./records";
import type { Answering } from "./useAnswering";

export interface AskProps<Ask> {
  ask: Ask;
  answering: Answering;
  inThread?: boolean;
}

interface Props {
  answering: Answering;
  inThread?: boolean;
  label: string;
  submit: {
    words: string;
    look?: "danger";
    isDisabled?: boolean;
    /** Null if there is something to mend first. */
    answer: () => NewAnswer | null;
  };
  maySkip?: boolean;
  /** Buttons that send nothing. */
  more?: ReactNode;
  /** The fields show it themselves. */
  hidesError?: boolean;
  onKeyDown?: (event: KeyboardEvent) => void;
  children: ReactNode;
}

export function AskFrame({ answering, inThread, label, submit, maySkip, more, children, ...rest }: Props) {
  const { question, card, hindrance, sending } = answering;
  const bar = useRef<HTMLDivElement>(null);
  const { onFocus, isMeant } = useMeantKeys();
  const { wasSteady, isSteady } = useSteadiness(bar, `${question.id} ${submit.words}`);

  function send(make: () => NewAnswer | null) {
    const answer = !hindrance && !sending && isSteady() && make();
    if (answer) answering.send(answer);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing) return;
    if (event.key !== "Enter" || !hasMod(event)) return rest.onKeyDown?.(event);
    event.preventDefault();
    if (isMeant(event) && !submit.isDisabled) send(submit.answer);
  }

  return (
    <section
      ref={card}
      tabIndex={-1}
      aria-label={label}
      data-waiting=""
      onFocus={onFocus}
      onKeyDown={onKeyDown}
      onChange={answering.touch}
      className="scroll-my-4 rounded-md border border-edge bg-side"
    >
      <div className="flex flex-wrap items-center gap-x-3 px-4 pt-3 text-muted text-xs">
        <span className="flex font-medium">
          <StatusLabel {...KINDS[question.ask.kind]} />
        </span>
        {question.agents.length > 0 && (
          <span className="wrap-anywhere">
            <Revealed text={chainOf(question.agents)} />
          </span>
        )}
        {!inThread && (
          <Link className="link py-1" href={`/threads/${question.threadId}#${question.toolCallId}`}>
            Open thread
          </Link>
        )}
        <Expiry at={question.expiresAt} />
      </div>
      <fieldset
        disabled={!answering.isOwn}
        className="min-w-0 space-y-3 px-4 pt-2 pb-3 max-md:**:scroll-mb-32"
      >
        {children}
        {!rest.hidesError && <ErrorNote error={answering.error} />}
      </fieldset>
      <div
        ref={bar}
        className="bottom-0 flex flex-wrap items-center gap-2 rounded-b-md border-t bg-side px-4 py-3 max-md:sticky max-md:*:grow"
      >
        <Button
          look={submit.look ?? "primary"}
          className={maySkip ? undefined : "max-md:basis-full"}
          busy={!!sending && !sending.skip}
          disabled={!!hindrance || submit.isDisabled}
          aria-disabled={!wasSteady}
          onClick={() => send(submit.answer)}
        >
          {submit.words}
        </Button>
        {maySkip && (
          <Button
            busy={sending?.skip}
            disabled={!!hindrance}
            aria-disabled={!wasSteady}
            onClick={() => send(() => ({ skip: true }))}
          >
            Skip
          </Button>
        )}
        {more}
        {hindrance && <p className="basis-full text-muted">{hindrance}</p>}
      </div>
    </section>
  );
}

function Expiry({ at }: { at: string }) {
  const left = Date.parse(at) - useNow();
  return (
    <span className={classes("ml-auto", left < 60_000 && "text-red")}>
      <Time at={at}>{left > 0 ? `Expires in ${span(left)}` : "Expired"}</Time>
    </span>
  );
}
