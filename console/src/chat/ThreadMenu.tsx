import {
  Archive,
  ArchiveRestore,
  Bookmark,
  Ellipsis,
  FileJson,
  FileText,
  Pencil,
  Pin,
  PinOff,
  Trash2,
} from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { useHas } from "../api/caller";
import { useCommand } from "../api/hooks";
import { route } from "../api/http";
import { useThreadChange } from "../api/threads";
import type { Thread } from "../api/types.gen";
import { IconButton } from "../ui/Button";
import { FormDialog } from "../ui/FormDialog";
import { Menu, MenuItem, MenuSeparator } from "../ui/Menu";
import { Modal } from "../ui/Modal";
import { ErrorNote } from "../ui/States";
import { toast } from "../ui/toast";
import { LazyNewCheckpoint } from "./LazyNewCheckpoint";

export function ThreadMenu({ thread, className }: { thread: Thread; className?: string }) {
  const [dialog, setDialog] = useState<"rename" | "delete" | "checkpoint" | null>(null);
  const hasCheckpoints = useHas("checkpoints");
  const change = useThreadChange(thread.id);
  const download = useCommand(async (api, format: "md" | "json") =>
    (await import("./exportThread")).exportThread(api, thread, format),
  );
  const failed = [change, download].find((command) => command.error);
  const close = () => setDialog(null);

  async function archive() {
    await change.mutateAsync({ archived: true });
    toast("Thread archived", {
      action: { label: "Undo", onClick: () => change.mutate({ archived: false }) },
    });
  }

  return (
    <>
      <Menu
        trigger={
          <IconButton
            label={`Actions for ${thread.title || "this thread"}`}
            icon={Ellipsis}
            className={className}
          />
        }
      >
        <MenuItem icon={Pencil} onSelect={() => setDialog("rename")}>
          Rename
        </MenuItem>
        <MenuItem
          icon={thread.pinned ? PinOff : Pin}
          onSelect={() => change.mutate({ pinned: !thread.pinned })}
        >
          {thread.pinned ? "Unpin" : "Pin"}
        </MenuItem>
        <MenuItem
          icon={thread.archived ? ArchiveRestore : Archive}
          onSelect={() => (thread.archived ? change.mutate({ archived: false }) : archive().catch(() => {}))}
        >
          {thread.archived ? "Unarchive" : "Archive"}
        </MenuItem>
        {hasCheckpoints && (
          <MenuItem icon={Bookmark} onSelect={() => setDialog("checkpoint")}>
            New checkpoint
          </MenuItem>
        )}
        <MenuSeparator />
        <MenuItem icon={FileText} onSelect={() => download.mutate("md")}>
          Export as Markdown
        </MenuItem>
        <MenuItem icon={FileJson} onSelect={() => download.mutate("json")}>
          Export as JSON
        </MenuItem>
        <MenuSeparator />
        <MenuItem icon={Trash2} danger onSelect={() => setDialog("delete")}>
          Delete
        </MenuItem>
      </Menu>
      {dialog === "rename" && <Rename thread={thread} onClose={close} />}
      {dialog === "delete" && <Delete thread={thread} onClose={close} />}
      {dialog === "checkpoint" && <LazyNewCheckpoint threadId={thread.id} onClose={close} />}
      {failed && (
        <Modal title="That did not work" onClose={failed.reset}>
          <ErrorNote className="m-4" error={failed.error} />
        </Modal>
      )}
    </>
  );
}

export function Rename({ thread, onClose }: { thread: Thread; onClose: () => void }) {
  const [title, setTitle] = useState(thread.title);
  const change = useThreadChange(thread.id);
  return (
    <FormDialog
      title="Rename thread"
      action="Save"
      disabled={!title.trim()}
      command={change}
      onSubmit={() => change.mutate({ title: title.trim() }, { onSuccess: onClose })}
      onClose={onClose}
    >
      <input
        // biome-ignore lint/a11y/noAutofocus: the dialog is there for this field.
        autoFocus
        aria-label="Title"
        className="field"
        maxLength={200}
        value={title}
        onFocus={(event) => event.target.select()}
        onChange={(event) => setTitle(event.target.value)}
      />
    </FormDialog>
  );
}

function Delete({ thread, onClose }: { thread: Thread; onClose: () => void }) {
  const [place, navigate] = useLocation();
  const remove = useCommand(async (api) => {
    await api("DELETE", route`/threads/${thread.id}`);
    if (place === `/threads/${thread.id}`) navigate("/");
    toast("Thread deleted");
  });
  return (
    <FormDialog
      title="Delete this thread?"
      action="Delete"
      danger
      command={remove}
      onSubmit={() => remove.mutate(undefined, { onSuccess: onClose })}
      onClose={onClose}
    >
      <p className="wrap-anywhere">
        “{thread.title}” is erased with its messages and files, and any run in it is stopped. Its approvals
        and activity stay on record.
      </p>
    </FormDialog>
  );
}
