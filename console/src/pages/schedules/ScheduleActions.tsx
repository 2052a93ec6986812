import { Pause, Pencil, Play, Trash2, Zap } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { useCaller } from "../../api/caller";
import { useCommand } from "../../api/hooks";
import { route } from "../../api/http";
import type { Schedule } from "../../api/types.gen";
import { Revealed } from "../../content/Revealed";
import { Button } from "../../ui/Button";
import { FormDialog } from "../../ui/FormDialog";
import { ErrorNote } from "../../ui/States";
import { toast } from "../../ui/toast";
import { ScheduleForm } from "./ScheduleForm";
import { useRefresh } from "./useWatching";

type Action = "pause" | "resume" | "run";

export function ScheduleActions({ schedule }: { schedule: Schedule }) {
  const { id, status, owner, fileKey, pauseReason } = schedule;
  const [dialog, setDialog] = useState<"edit" | "delete">();
  const [isOwn, refresh] = [useCaller().user === owner, useRefresh()];
  const act = useCommand(async (api, action: Action) => {
    await api("POST", route`/schedules/${id}/${action}`);
    await refresh();
  });
  const doing = (action: Action) => ({
    busy: act.isPending && act.variables === action,
    onClick: () => act.mutate(action),
  });
  const isRemoved = pauseReason === "removed_from_file";
  const limit = fileKey
    ? !isRemoved && "It is edited and deleted in the server's file."
    : !isOwn && "Its runs act as its owner, so only they can edit it or run it now.";
  const close = () => setDialog(undefined);

  return (
    <div className="space-y-2">
      <div className="grid grid-cols-2 gap-2 sm:flex sm:flex-wrap">
        <Button icon={Zap} disabled={isRemoved || !(isOwn || fileKey)} {...doing("run")}>
          Run now
        </Button>
        {status !== "done" && (
          <Button
            icon={status === "active" ? Pause : Play}
            disabled={isRemoved}
            {...doing(status === "active" ? "pause" : "resume")}
          >
            {status === "active" ? "Pause" : "Resume"}
          </Button>
        )}
        <Button icon={Pencil} disabled={!isOwn || !!fileKey} onClick={() => setDialog("edit")}>
          Edit
        </Button>
        <Button icon={Trash2} disabled={!!fileKey && !isRemoved} onClick={() => setDialog("delete")}>
          Delete
        </Button>
      </div>
      {limit && <p className="text-muted text-xs">{limit}</p>}
      <ErrorNote error={act.error} />
      {dialog === "edit" && <ScheduleForm schedule={schedule} onClose={close} />}
      {dialog === "delete" && <DeleteDialog schedule={schedule} onClose={close} />}
    </div>
  );
}

function DeleteDialog({ schedule, onClose }: { schedule: Schedule; onClose: () => void }) {
  const [[, navigate], refresh] = [useLocation(), useRefresh()];
  const remove = useCommand(async (api) => {
    await api("DELETE", route`/schedules/${schedule.id}`);
    navigate("/schedules");
    toast("Schedule deleted.");
    await refresh();
  });
  return (
    <FormDialog
      title="Delete this schedule?"
      action="Delete schedule"
      danger
      command={remove}
      onSubmit={remove.mutate}
      onClose={onClose}
    >
      <p className="wrap-anywhere">
        “<Revealed text={schedule.name} />” and its history will be gone. Its threads stay, and a run that is
        going goes on.
      </p>
    </FormDialog>
  );
}
