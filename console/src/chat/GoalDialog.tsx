import { useState } from "react";
import { useLocation } from "wouter";
import { useAgent } from "../api/caller";
import { useCommand } from "../api/hooks";
import { route } from "../api/http";
import type { NewRun, Run } from "../api/types.gen";
import { useView } from "../live/openThread";
import { FormDialog } from "../ui/FormDialog";
import { browserZone } from "../ui/format";
import { IterationsField } from "./IterationsField";

interface Props {
  /** Without one, the goal starts a thread with the composer's choices. */
  threadId?: string;
  choices: Pick<NewRun, "model" | "mode">;
  objective: string;
  onClose: () => void;
}

export function GoalDialog({ threadId, choices, onClose, ...initial }: Props) {
  const [, navigate] = useLocation();
  const [objective, setObjective] = useState(initial.objective);
  const [iterations, setIterations] = useState(String(useAgent()?.maxGoalIterations ?? ""));
  const replaces = useView((view) => !!view.goal && view.goal.status !== "done");
  const save = useCommand(async (api) => {
    const goal = { objective: objective.trim(), maxIterations: Number(iterations) };
    if (threadId) {
      await api("PUT", route`/threads/${threadId}/goal`, { body: goal });
    } else {
      const body = { input: goal.objective, goal, timezone: browserZone(), ...choices };
      const run = await api<Run>("POST", "/runs", { body });
      navigate(`/threads/${run.threadId}`);
    }
    onClose();
  });

  return (
    <FormDialog
      title="Set a goal"
      action="Set goal"
      disabled={!objective.trim()}
      command={save}
      onSubmit={save.mutate}
      onClose={onClose}
    >
      <label className="block space-y-1">
        <span className="caption">Objective</span>
        <textarea
          // biome-ignore lint/a11y/noAutofocus: the dialog is there for this field.
          autoFocus
          dir="auto"
          className="field field-sizing-content min-h-20"
          placeholder="What has to be true, in a way that tool results can show"
          value={objective}
          onChange={(event) => setObjective(event.target.value)}
        />
      </label>
      <IterationsField min={1} value={iterations} onChange={setIterations} />
      <p className="text-muted">
        Whenever the agent would finish, a judge checks the objective and sends it back if that is not met.
        {replaces && " This replaces the thread's goal."}
      </p>
    </FormDialog>
  );
}
