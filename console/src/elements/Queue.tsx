import { ArrowUp, CornerDownRight, ListEnd, Paperclip, Pencil, Play, X } from "lucide-react";
import { useState } from "react";
import { useCommand } from "../api/hooks";
import { type Method, route } from "../api/http";
import type { QueueItem } from "../api/types.gen";
import { Button, IconButton } from "../ui/Button";
import { Disclosure } from "../ui/Disclosure";
import { useIsNarrow } from "../ui/hooks";
import { ErrorNote } from "../ui/States";

interface Props {
  threadId: string;
  items: QueueItem[];
  isHeld: boolean;
  isRunning: boolean;
}

export function Queue({ threadId, items, isHeld, isRunning }: Props) {
  const [editing, setEditing] = useState<string | null>(null);
  const command = useCommand((api, [method, path, body]: [Method, string, unknown?]) =>
    api(method, path, { body }),
  );
  const arrange = (body: object) => command.mutate(["PATCH", route`/threads/${threadId}/queue`, body]);
  const isNarrow = useIsNarrow();
  const queued = items.filter((item) => !item.steer).map((item) => item.id);
  const stopEditing = () => {
    setEditing(null);
    document.getElementById("composer")?.focus();
  };
  const summary = (
    <>
      <ListEnd className="text-muted" />
      <span className="shrink-0 font-medium">{items.length} queued</span>
      <span className="min-w-0 flex-1 truncate text-muted">{isHeld && "Held after a stop or an error"}</span>
    </>
  );

  return (
    <div data-element="Queue" className="relative">
      <Disclosure
        id="queue"
        summary={summary}
        startsOpen={!isNarrow}
        className={isHeld ? "w-[calc(100%-6rem)]!" : undefined}
      >
        <ol aria-label="Queued messages" className="pb-0.5">
          {items.map((item) => {
            const place = queued.indexOf(item.id);
            return (
              <li key={item.id} className="flex min-h-7 items-center gap-0.5 pl-1.5 md:pl-7.5">
                {editing === item.id ? (
                  <Rewording
                    text={item.text}
                    onCancel={stopEditing}
                    onSave={(input) =>
                      command.mutate(["PATCH", route`/runs/${item.id}`, { input }], {
                        onSuccess: stopEditing,
                      })
                    }
                  />
                ) : (
                  <>
                    {item.fileIds.length > 0 && <Paperclip className="mr-1 text-muted" />}
                    <span className="min-w-0 flex-1 truncate">{item.text || "Attachments"}</span>
                    {item.steer ? (
                      <span className="px-2 text-muted text-xs">Steers at the next step</span>
                    ) : (
                      <>
                        {place > 0 && (
                          <IconButton
                            label="Move up"
                            icon={ArrowUp}
                            onClick={() => arrange({ order: [...queued.slice(0, place - 1), item.id] })}
                          />
                        )}
                        <IconButton
                          label={isRunning ? "Steer now" : "Send now"}
                          icon={CornerDownRight}
                          onClick={() => command.mutate(["POST", route`/runs/${item.id}/promote`])}
                        />
                        <IconButton
                          label={item.truncated ? "Too long to edit here" : "Edit"}
                          data-edit-queued
                          icon={Pencil}
                          disabled={item.truncated}
                          onClick={() => setEditing(item.id)}
                        />
                        <IconButton
                          label="Remove"
                          icon={X}
                          onClick={() => command.mutate(["POST", route`/runs/${item.id}/withdraw`])}
                        />
                      </>
                    )}
                  </>
                )}
              </li>
            );
          })}
        </ol>
      </Disclosure>
      {isHeld && (
        <Button small icon={Play} className="absolute top-0 right-0" onClick={() => arrange({ held: false })}>
          Resume
        </Button>
      )}
      <ErrorNote error={command.error} />
    </div>
  );
}

function Rewording({
  text,
  onSave,
  onCancel,
}: {
  text: string;
  onSave: (text: string) => void;
  onCancel: () => void;
}) {
  const [draft, setDraft] = useState(text);
  const save = () => draft.trim() && onSave(draft);
  return (
    <div className="flex flex-1 items-end gap-1 py-1">
      <textarea
        // biome-ignore lint/a11y/noAutofocus: it opens because somebody asked to edit.
        autoFocus
        aria-label="Queued message"
        rows={1}
        className="field field-sizing-content max-h-32 resize-none"
        value={draft}
        onChange={(event) => setDraft(event.target.value)}
        onKeyDown={(event) => {
          const saves = event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing;
          if (!saves && event.key !== "Escape") return;
          event.preventDefault();
          (saves ? save : onCancel)();
        }}
      />
      <Button onClick={save}>Save</Button>
      <Button look="quiet" onClick={onCancel}>
        Cancel
      </Button>
    </div>
  );
}
