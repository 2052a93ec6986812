import { useState } from "react";
import { useCommand } from "../../api/hooks";
import { route } from "../../api/http";
import type { Schedule } from "../../api/types.gen";
import { TARGETS } from "../../schedules/words";
import { FormDialog } from "../../ui/FormDialog";
import { browserZone } from "../../ui/format";
import { type Timing, TimingFields, written } from "./TimingFields";
import { useRefresh } from "./useWatching";

interface Props {
  /** Without one, it makes a new one. */
  schedule?: Schedule;
  onClose: () => void;
  onSaved?: (schedule: Schedule) => void;
}

const [MAX_NAME_CHARS, MAX_PROMPT_CHARS] = [80, 16_000];
const LOCAL_TIME_CHARS = "2027-03-01T09:00".length;

export function ScheduleForm({ schedule, onClose, onSaved }: Props) {
  const [name, setName] = useState(schedule?.name ?? "");
  const [prompt, setPrompt] = useState(schedule?.prompt ?? "");
  const [target, setTarget] = useState<string>(schedule?.target ?? "new_thread");
  const [first] = useState<Timing>(() => ({
    isOnce: !!schedule?.at,
    cron: schedule?.cron ?? "0 9 * * *",
    at: schedule?.at?.slice(0, LOCAL_TIME_CHARS) ?? "",
    timezone: schedule?.timezone ?? browserZone(),
  }));
  const [timing, setTiming] = useState(first);
  const refresh = useRefresh();
  const save = useCommand(async (api) => {
    // The field drops a time's seconds and its offset, so one that was left alone is not sent back.
    const body = {
      name,
      prompt: prompt.trim(),
      target,
      ...(schedule && timing === first ? {} : written(timing)),
    };
    const saved = await (schedule
      ? api<Schedule>("PATCH", route`/schedules/${schedule.id}`, { body })
      : api<Schedule>("POST", "/schedules", { body }));
    await refresh();
    onClose();
    onSaved?.(saved);
  });

  return (
    <FormDialog
      title={schedule ? "Edit schedule" : "New schedule"}
      place="right"
      action={schedule ? "Save" : "Create"}
      disabled={!prompt.trim()}
      command={save}
      onSubmit={save.mutate}
      onClose={onClose}
    >
      <label className="block space-y-1">
        <span className="caption">Prompt</span>
        <textarea
          // biome-ignore lint/a11y/noAutofocus: the dialog is there for this field.
          autoFocus
          required
          dir="auto"
          className="field field-sizing-content max-h-72 min-h-20"
          placeholder="What the agent is to do each time"
          maxLength={MAX_PROMPT_CHARS}
          value={prompt}
          onChange={(event) => setPrompt(event.target.value)}
        />
      </label>
      <label className="block space-y-1">
        <span className="caption">Name</span>
        <input
          dir="auto"
          className="field"
          placeholder="Left empty, the start of the prompt"
          maxLength={MAX_NAME_CHARS}
          value={name}
          onChange={(event) => setName(event.target.value)}
        />
      </label>
      <TimingFields timing={timing} onChange={setTiming} />
      <label className="block space-y-1">
        <span className="caption">Runs in</span>
        <select className="field" value={target} onChange={(event) => setTarget(event.target.value)}>
          {Object.entries(TARGETS).map(([value, words]) => (
            <option key={value} value={value}>
              {words}
            </option>
          ))}
        </select>
      </label>
      <p className="text-muted">Its runs act as you. A call that needs approval waits in Approvals.</p>
    </FormDialog>
  );
}
