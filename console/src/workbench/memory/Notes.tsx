import { Pencil, Trash2 } from "lucide-react";
import { useRef, useState } from "react";
import { flushSync } from "react-dom";
import { usePages } from "../../api/hooks";
import type { MemoryNote, ThreadMemory } from "../../api/types.gen";
import { Revealed } from "../../content/Revealed";
import { Badge } from "../../ui/Badge";
import { Button, IconButton } from "../../ui/Button";
import { Time } from "../../ui/Facts";
import { inWords } from "../../ui/format";
import { ErrorNote, Pending } from "../../ui/States";
import { MessageLink } from "./MessageLink";
import { DeleteNote, EditNote } from "./NoteDialogs";
import { Section } from "./parts";

const ORIGINS = { observed: "", merged: "Merged", corrected: "Corrected by you" };

interface Props {
  threadId: string;
  scope: ThreadMemory["scope"];
  onShow?: (key: string) => void;
}

export function Notes({ threadId, scope, onShow }: Props) {
  const notes = usePages<MemoryNote>("/memory/notes", { query: { threadId } });
  // Kept here, because a merge can take a note out of the list while its dialog is open.
  const [dialog, setDialog] = useState<{ kind: "edit" | "delete"; note: MemoryNote }>();
  const place = useRef<HTMLDivElement>(null);
  const close = () => setDialog(undefined);

  function afterDeleting() {
    // The dialog keeps the focus for as long as it is mounted.
    flushSync(close);
    place.current?.querySelector("h2")?.focus({ preventScroll: true });
  }

  return (
    <div ref={place}>
      <Section title={scope === "user" ? "Notes from your threads" : "Notes from this thread"}>
        {!notes.items ? (
          <Pending of={notes} lines={3} />
        ) : notes.items.length ? (
          <ul className="divide-y">
            {notes.items.map((note) => (
              <li key={note.id} className="flex items-start gap-1 py-2 first:pt-0">
                <Note note={note} threadId={threadId} scope={scope} onShow={onShow} />
                <IconButton
                  label="Edit note"
                  icon={Pencil}
                  onClick={() => setDialog({ kind: "edit", note })}
                />
                <IconButton
                  label="Delete note"
                  icon={Trash2}
                  onClick={() => setDialog({ kind: "delete", note })}
                />
              </li>
            ))}
          </ul>
        ) : (
          <p className="text-muted">None yet. Notes are taken in the background as a conversation grows.</p>
        )}
        {notes.items && <ErrorNote error={notes.error} onRetry={notes.refetch} />}
        {notes.hasMore && <Button onClick={notes.loadMore}>Show earlier notes</Button>}
      </Section>
      {dialog?.kind === "edit" && <EditNote note={dialog.note} onClose={close} />}
      {dialog?.kind === "delete" && <DeleteNote note={dialog.note} onDone={afterDeleting} onClose={close} />}
    </div>
  );
}

function Note({ note, threadId, scope, onShow }: Props & { note: MemoryNote }) {
  const threads = [...new Set(note.sources.map((source) => source.threadId))];
  return (
    <div className="min-w-0 flex-1 space-y-0.5 pt-1">
      <p className="wrap-anywhere">
        <Revealed text={note.text} />
      </p>
      <div className="flex flex-wrap items-center gap-x-2 text-muted text-xs">
        <Badge>{inWords(note.priority)}</Badge>
        {ORIGINS[note.origin] && <Badge>{ORIGINS[note.origin]}</Badge>}
        {scope === "user" && !note.shared && <Badge>This thread only</Badge>}
        <Time at={note.at} />
        {threads.flatMap((id) =>
          note.sources
            .filter((source) => source.threadId === id)
            .map((source, index) => {
              const name = id === threadId ? "This thread" : source.title || "Untitled";
              return (
                <MessageLink
                  key={source.messageId}
                  {...source}
                  label={index ? `${name}, source ${index + 1}` : undefined}
                  onShow={id === threadId ? onShow : undefined}
                >
                  {index ? index + 1 : <Revealed text={name} />}
                </MessageLink>
              );
            }),
        )}
      </div>
    </div>
  );
}
