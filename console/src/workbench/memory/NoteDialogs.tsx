import { useState } from "react";
import { route } from "../../api/http";
import type { MemoryNote } from "../../api/types.gen";
import { Revealed } from "../../content/Revealed";
import { inWords } from "../../ui/format";
import { MemoryDialog } from "./parts";

/** As much as the server takes. */
const MAX_CHARS = 2000;
const PRIORITIES = ["high", "medium", "low"] as const;

interface Props {
  note: MemoryNote;
  onClose: () => void;
}

export function EditNote({ note, onClose }: Props) {
  const [[text, setText], [priority, setPriority]] = [useState(note.text), useState(note.priority)];
  return (
    <MemoryDialog
      title="Edit note"
      action="Save"
      disabled={!text.trim()}
      send={(api) => api("PATCH", route`/memory/notes/${note.id}`, { body: { text, priority } })}
      onClose={onClose}
    >
      <label className="block space-y-1">
        <span className="caption">Note</span>
        <textarea
          // biome-ignore lint/a11y/noAutofocus: the dialog is there for this field.
          autoFocus
          className="field block"
          rows={4}
          maxLength={MAX_CHARS}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
      </label>
      <fieldset className="flex gap-4">
        <legend className="caption">Priority</legend>
        {PRIORITIES.map((one) => (
          <label key={one} className="flex min-h-7 items-center gap-2 max-md:min-h-11">
            <input
              type="radio"
              name="priority"
              checked={one === priority}
              onChange={() => setPriority(one)}
            />
            {inWords(one)}
          </label>
        ))}
      </fieldset>
      <p className="text-muted text-xs">A note that you have corrected is never merged or rewritten.</p>
    </MemoryDialog>
  );
}

export function DeleteNote({ note, onDone, onClose }: Props & { onDone: () => void }) {
  return (
    <MemoryDialog
      title="Delete this note?"
      action="Delete"
      danger
      send={(api) => api("DELETE", route`/memory/notes/${note.id}`)}
      onDone={onDone}
      onClose={onClose}
    >
      <p className="wrap-anywhere rounded-md bg-tint px-3 py-2">
        <Revealed text={note.text} />
      </p>
      <p>
        The agent can still recall the messages behind it. To end that too, exclude or delete their thread.
      </p>
    </MemoryDialog>
  );
}
