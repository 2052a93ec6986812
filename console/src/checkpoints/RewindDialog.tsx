import { useQuery, useQueryClient } from "@tanstack/react-query";
import { type FormEvent, use, useState } from "react";
import { ApiContext, useCommand } from "../api/hooks";
import { ApiError, route } from "../api/http";
import type { RewindPreview, ThreadRewoundEvent } from "../api/types.gen";
import { Revealed } from "../content/Revealed";
import { Button } from "../ui/Button";
import { hasMod } from "../ui/keyboard";
import { Modal } from "../ui/Modal";
import { ErrorNote, Pending } from "../ui/States";
import { previewPath, rewind } from "./hooks";
import { Files, Lasting, LeftOut } from "./PreviewParts";

type What = ThreadRewoundEvent["what"];

const PURPOSES = {
  rewind: { title: "Rewind to this checkpoint", action: "Rewind" },
  edit: { title: "Edit and send again", action: "Send" },
  regenerate: { title: "Regenerate the reply", action: "Regenerate" },
  undo: { title: "Go back to before the rewind", action: "Go back" },
};
const CHOICES: Record<What, string> = {
  both: "Conversation and files",
  conversation: "Conversation only",
  files: "Files only",
};

interface Props {
  threadId: string;
  checkpointId: string;
  purpose: keyof typeof PURPOSES;
  /** The choice that it opens with. */
  what?: What;
  /** The message to edit. */
  text?: string;
  onClose: () => void;
}

export function RewindDialog({ threadId, checkpointId, purpose, onClose, ...start }: Props) {
  const [api, cache] = [use(ApiContext), useQueryClient()];
  // No event renews it: what is confirmed must be what has been read.
  const reading = useQuery({
    queryKey: ["rewind-preview", checkpointId],
    queryFn: () => api<RewindPreview>("GET", previewPath(threadId, checkpointId)),
    gcTime: 0,
    staleTime: Infinity,
  });
  const [chosen, setChosen] = useState<What>(start.what ?? "both");
  const [text, setText] = useState(start.text ?? "");
  const [ticks, setTicks] = useState<{ previewId?: string; paths: string[] }>({ paths: [] });
  const preview = reading.data;
  const what = preview?.hasFiles ? chosen : "conversation";
  const withFiles = what !== "conversation";
  const ticked = withFiles && ticks.previewId === preview?.id ? ticks.paths : [];
  const isSending = purpose === "edit" || purpose === "regenerate";
  const changesFiles = withFiles && (ticked.length > 0 || !!preview?.files.some((file) => !file.conflict));
  const processes = (changesFiles && preview?.processes) || [];

  const renew = () => Promise.all([reading.refetch(), cache.invalidateQueries({ queryKey: ["workspace"] })]);
  const confirm = useCommand(async (api) => {
    const body = { checkpointId, what, overwrite: ticked, previewId: preview?.id, resend: isSending };
    try {
      await rewind(api, threadId, { ...body, input: purpose === "edit" ? text : undefined });
    } catch (error) {
      if (!(error instanceof ApiError && error.code === "stale_preview")) throw error;
      await renew();
      throw new Error("Something has changed since the preview, so nothing was done. Check it again.");
    }
    onClose();
  });
  const stop = useCommand(async (api) => {
    await api("POST", route`/threads/${threadId}/stop`);
    await renew();
  });
  const isReady =
    !!preview &&
    !processes.length &&
    (what !== "files" || changesFiles) &&
    (purpose !== "edit" || !!text.trim());

  function submit(event: FormEvent) {
    event.preventDefault();
    if (isReady && !confirm.isPending) confirm.mutate();
  }

  return (
    <Modal title={PURPOSES[purpose].title} place="wide" onClose={onClose}>
      <form className="flex min-h-0 flex-col" onSubmit={submit}>
        <div className="min-h-0 space-y-4 overflow-y-auto p-4">
          {purpose === "edit" && (
            <textarea
              // biome-ignore lint/a11y/noAutofocus: the dialog is there for this field.
              autoFocus
              aria-label="Edited message"
              dir="auto"
              rows={4}
              className="field py-2"
              value={text}
              onChange={(event) => setText(event.target.value)}
              onKeyDown={(event) => event.key === "Enter" && hasMod(event) && submit(event)}
            />
          )}
          {preview ? (
            <>
              {preview.hasFiles && <Choice what={what} withFilesOnly={!isSending} onChange={setChosen} />}
              <p className="text-muted">
                {what === "files"
                  ? "The conversation stays, so the agent will not know that the files have changed."
                  : "The agent forgets all that follows this point, which stays on record."}{" "}
                You can undo this.
              </p>
              <Lasting preview={preview} withFiles={withFiles} />
              {withFiles && (
                <Files
                  threadId={threadId}
                  checkpointId={checkpointId}
                  files={preview.files}
                  ticked={ticked}
                  onTick={(paths) => setTicks({ previewId: preview.id, paths })}
                />
              )}
              {withFiles && <LeftOut preview={preview} />}
            </>
          ) : reading.error instanceof ApiError && reading.error.status === 404 ? (
            <p>This checkpoint is no longer kept. A thread keeps only its latest ones.</p>
          ) : (
            <Pending of={reading} />
          )}
        </div>
        <div className="shrink-0 space-y-3 border-t p-4">
          {processes.length > 0 && (
            <div className="flex items-center gap-3 rounded-md bg-amber-soft px-3 py-2">
              <p className="wrap-anywhere line-clamp-3 min-w-0 flex-1">
                Files cannot be put back while this is running:{" "}
                <span className="mono">
                  <Revealed text={processes.join(", ")} />
                </span>
              </p>
              <Button small busy={stop.isPending} onClick={() => stop.mutate()}>
                Stop
              </Button>
            </div>
          )}
          <ErrorNote error={confirm.error ?? stop.error} />
          <div className="flex justify-end gap-2">
            <Button onClick={onClose}>Cancel</Button>
            <Button type="submit" look="primary" disabled={!isReady} busy={confirm.isPending}>
              {PURPOSES[purpose].action}
            </Button>
          </div>
        </div>
      </form>
    </Modal>
  );
}

interface ChoiceProps {
  what: What;
  withFilesOnly: boolean;
  onChange: (what: What) => void;
}

function Choice({ what, withFilesOnly, onChange }: ChoiceProps) {
  const offered: What[] = withFilesOnly ? ["both", "conversation", "files"] : ["both", "conversation"];
  return (
    <fieldset className="flex flex-wrap gap-x-5">
      <legend className="sr-only">What goes back</legend>
      {offered.map((one) => (
        <label key={one} className="flex min-h-7 items-center gap-2 max-md:min-h-11">
          <input type="radio" name="what" checked={one === what} onChange={() => onChange(one)} />
          {CHOICES[one]}
        </label>
      ))}
    </fieldset>
  );
}
