import { useState } from "react";
import { useHas } from "../api/caller";
import { useCommand } from "../api/hooks";
import { route } from "../api/http";
import { FormDialog } from "../ui/FormDialog";
import { toast } from "../ui/toast";

interface Props {
  threadId: string;
  onClose: () => void;
}

/** A dialog, opened from the thread's menu and by `/checkpoint`. */
export function NewCheckpoint({ threadId, onClose }: Props) {
  const [label, setLabel] = useState("");
  const hasFiles = useHas("workspace");
  const take = useCommand(async (api) => {
    await api("POST", route`/threads/${threadId}/checkpoints`, { body: { label } });
    toast("Checkpoint saved");
  });
  return (
    <FormDialog
      title="New checkpoint"
      action="Save"
      disabled={!label.trim()}
      command={take}
      onSubmit={() => take.mutate(undefined, { onSuccess: onClose })}
      onClose={onClose}
    >
      <p className="text-muted">
        Saves the conversation{hasFiles && " and the files"} as of now, to rewind to or fork from.
      </p>
      <input
        // biome-ignore lint/a11y/noAutofocus: the dialog is there for this field.
        autoFocus
        aria-label="Name"
        placeholder="Tests pass"
        className="field"
        maxLength={200}
        value={label}
        onChange={(event) => setLabel(event.target.value)}
      />
    </FormDialog>
  );
}
