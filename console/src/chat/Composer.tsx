import { ArrowUp, CircleStop, CornerDownRight, Globe, ListEnd } from "lucide-react";
import {
  type KeyboardEvent,
  type Ref,
  useEffect,
  useImperativeHandle,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { useLocation } from "wouter";
import { useAgent, useHas } from "../api/caller";
import { useCommand } from "../api/hooks";
import { route } from "../api/http";
import { cancelRun } from "../api/threads";
import type { Run, UsageUpdatedEvent } from "../api/types.gen";
import { ContextMeter } from "../elements/ContextMeter";
import { ModelPicker } from "../elements/ModelPicker";
import { ModePicker } from "../elements/ModePicker";
import { Button } from "../ui/Button";
import { browserZone } from "../ui/format";
import { hasTouchKeyboard } from "../ui/hooks";
import { hasMod, MOD, useKeys } from "../ui/keyboard";
import { onDemand } from "../ui/onDemand";
import { ErrorNote } from "../ui/States";
import { AttachButton, DraftFiles } from "./DraftFiles";
import { LazyNewCheckpoint } from "./LazyNewCheckpoint";
import type { CompletionControls } from "./PathCompletion";
import { SlashCommands, useSlashCommands } from "./SlashCommands";
import { ThreadMode } from "./ThreadMode";
import { ThreadModel } from "./ThreadModel";
import { type Draft, useDraft } from "./useDraft";

const GoalDialog = onDemand(async () => (await import("./GoalDialog")).GoalDialog);
const Microphone = onDemand(async () => (await import("../voice/Microphone")).Microphone);
const PathCompletion = onDemand(async () => (await import("./PathCompletion")).PathCompletion);

const DOUBLE_PRESS_MS = 600;

export interface ComposerControls {
  fill: (text: string) => void;
  attach: (files: Iterable<File>) => void;
}

interface Props {
  threadId?: string;
  runId?: string;
  context?: UsageUpdatedEvent;
  lastSaid?: () => string;
  onSent?: () => void;
  ref: Ref<ComposerControls>;
}

export function Composer({ threadId, runId, context, lastSaid, onSent, ref }: Props) {
  const { draft, change, clear, attach, uploading, uploadError, setUploadError } = useDraft(threadId);
  const [, navigate] = useLocation();
  const models = useAgent()?.models ?? [];
  const [model, setModel] = useState<string>();
  const [mode, setMode] = useState<string>();
  const input = useRef<HTMLTextAreaElement>(null);
  const completion = useRef<CompletionControls>(null);
  const [hasWorkspace, hasBrowser, hasVoice] = [useHas("workspace"), useHas("browser"), useHas("voice")];
  const [web, setWeb] = useState(false);

  const send = useCommand(async (api, { sent, steers }: { sent: Draft; steers: boolean }) => {
    const body = {
      input: sent.text.trim(),
      fileIds: sent.files.map((file) => file.id),
      threadId,
      model,
      mode,
      web: web || undefined,
      timezone: browserZone(),
    };
    const key = [
      sent.id,
      model && models.findIndex((one) => one.name === model),
      mode,
      web ? "web" : undefined,
    ]
      .filter((part) => part !== undefined)
      .join("-");
    const run = await api<Run>("POST", "/runs", { body, headers: { "Idempotency-Key": key } });
    // Queued first and promoted after, so that a retry of either step is harmless.
    if (steers) await api("POST", route`/runs/${run.id}/promote`);
    clear(sent);
    onSent?.();
    if (!threadId) navigate(`/threads/${run.threadId}`);
  });
  const stop = useCommand((api) => cancelRun(api, runId ?? ""));
  const slash = useSlashCommands({
    text: draft.text,
    threadId,
    runId,
    onRun: () => change({ text: "" }),
    onMode: setMode,
  });

  const isEmpty = !draft.text.trim() && !draft.files.length;
  const maySend = !isEmpty && !uploading.length;
  const submit = (steers: boolean) =>
    maySend && !send.isPending && send.mutate({ sent: draft, steers: steers && !!runId });

  function fill(text: string) {
    change({ text });
    input.current?.focus();
  }
  useImperativeHandle(ref, () => ({ fill, attach }));

  function editLast() {
    const queued = [...document.querySelectorAll<HTMLElement>("[data-edit-queued]")].at(-1);
    if (queued) queued.click();
    else if (lastSaid) fill(lastSaid());
  }

  function onKeyDown(event: KeyboardEvent) {
    // Safari ends a composition before the Enter that ends it, and marks that key with 229.
    if (event.nativeEvent.isComposing || event.keyCode === 229 || slash.onKeyDown(event)) return;
    if (completion.current?.onKeyDown(event)) return;
    if (event.key === "Enter" && !event.shiftKey && (hasMod(event) || !hasTouchKeyboard()))
      submit(hasMod(event));
    else if (event.key === "ArrowUp" && !draft.text) editLast();
    else return;
    event.preventDefault();
  }

  const lastEscape = useRef(Number.NEGATIVE_INFINITY);
  useKeys((event) => {
    if (event.key !== "Escape" || event.repeat) return;
    if (runId && event.timeStamp - lastEscape.current < DOUBLE_PRESS_MS) stop.mutate();
    lastEscape.current = event.timeStamp;
  });
  useEffect(() => {
    if (!hasTouchKeyboard() && !location.hash) input.current?.focus();
  }, []);
  useLayoutEffect(() => {
    if (!input.current || CSS.supports("field-sizing", "content")) return;
    input.current.style.height = "auto";
    input.current.style.height = `${input.current.scrollHeight}px`;
  }, [draft.text]);

  return (
    <div className="relative space-y-2">
      <ErrorNote error={send.error} onRetry={() => submit(send.variables?.steers ?? false)} />
      <ErrorNote error={uploadError ?? stop.error ?? slash.error} />
      <SlashCommands {...slash} />
      {hasWorkspace && draft.text.includes("@") && (
        <PathCompletion
          ref={completion}
          threadId={threadId}
          text={draft.text}
          input={input}
          onChange={fill}
        />
      )}
      {slash.dialog?.name === "goal" && (
        <GoalDialog
          threadId={threadId}
          objective={slash.dialog.objective}
          choices={{ model, mode }}
          onClose={slash.closeDialog}
        />
      )}
      {threadId && slash.dialog?.name === "checkpoint" && (
        <LazyNewCheckpoint threadId={threadId} onClose={slash.closeDialog} />
      )}
      <div className="rounded-md border border-field bg-page has-[textarea:focus]:border-accent has-[textarea:focus]:ring-1 has-[textarea:focus]:ring-accent">
        <DraftFiles
          files={draft.files}
          uploading={uploading}
          onRemove={(file) => change({ files: draft.files.filter((one) => one !== file) })}
        />
        <textarea
          ref={input}
          id="composer"
          aria-label="Message"
          dir="auto"
          rows={1}
          placeholder={
            runId
              ? "Queue a follow-up, or steer this run"
              : threadId
                ? "Reply, or type / for commands"
                : "Ask the agent to do something"
          }
          className={`field-sizing-content block max-h-[40dvh] w-full resize-none px-3 pt-2.5 pb-1 text-base outline-hidden max-md:text-[1rem] ${threadId ? "" : "min-h-16"}`}
          value={draft.text}
          onChange={(event) => change({ text: event.target.value })}
          onKeyDown={onKeyDown}
          onPaste={({ clipboardData }) =>
            clipboardData.files.length > 0 && !clipboardData.getData("text") && attach(clipboardData.files)
          }
          {...slash.inputAttributes}
        />
        <div className="flex items-center gap-1 p-1.5 max-md:gap-0.5 max-md:p-1">
          <AttachButton onFiles={attach} onError={setUploadError} />
          {threadId ? <ThreadMode threadId={threadId} /> : <ModePicker current={mode} onChoose={setMode} />}
          {threadId ? (
            <ThreadModel threadId={threadId} />
          ) : (
            <ModelPicker models={models} current={model ?? models[0]?.name ?? ""} onChoose={setModel} />
          )}
          {hasBrowser && (
            <Button
              small
              look="quiet"
              icon={Globe}
              title="Have the agent look it up on the web"
              aria-pressed={web}
              className="aria-pressed:bg-accent-soft aria-pressed:text-accent"
              onClick={() => setWeb(!web)}
            >
              <span className="max-md:sr-only">Web</span>
            </Button>
          )}
          <span className="flex-1" />
          {hasVoice && <Microphone onText={(text) => fill(`${input.current?.value ?? ""} ${text}`.trim())} />}
          {context && (
            <span className={runId && !isEmpty ? "flex max-sm:hidden" : "flex"}>
              <ContextMeter usage={context} isRunning={!!runId} />
            </span>
          )}
          {runId && !isEmpty && (
            <Button
              small
              icon={CornerDownRight}
              title={`Tell the current run now (${MOD}+Enter)`}
              disabled={!maySend}
              onClick={() => submit(true)}
            >
              <span className="max-md:sr-only">Steer</span>
            </Button>
          )}
          {!(runId && isEmpty) && (
            <Button
              small
              look="primary"
              icon={runId ? ListEnd : ArrowUp}
              disabled={!maySend}
              busy={send.isPending}
              onClick={() => submit(false)}
            >
              <span className="max-md:sr-only">{runId ? "Queue" : "Send"}</span>
            </Button>
          )}
          {runId && (
            <Button
              small
              icon={CircleStop}
              title="Stop the run (Esc twice)"
              busy={stop.isPending}
              onClick={() => stop.mutate()}
            >
              <span className="max-md:sr-only">Stop</span>
            </Button>
          )}
        </div>
      </div>
    </div>
  );
}
