import { X } from "lucide-react";
import { useCaller } from "../../api/caller";
import { useGet } from "../../api/hooks";
import type { Page } from "../../api/http";
import type { Activity, Tool } from "../../api/types.gen";
import { Button } from "../../ui/Button";
import { FilterSelect } from "../../ui/FilterSelect";
import { inWords, localTime } from "../../ui/format";
import { useFilters } from "../../ui/hooks";
import { STATUSES, TYPES } from "./statuses";

export const useActivityFilters = () =>
  useFilters("type", "status", "tool", "server", "user", "runId", "callId", "since", "until");

export function ActivityFilters() {
  const { values, set, clear, isFiltered } = useActivityFilters();
  const tools = useGet<Page<Tool>>("/tools").data?.items ?? [];
  const seesOthers = useCaller().has("auditor");
  const statuses = Object.hasOwn(STATUSES, values.type)
    ? STATUSES[values.type as Activity["type"]]
    : Object.values(STATUSES).flat();
  const timeField = (name: "since" | "until", label: string) => (
    <label className="flex items-center gap-2 text-muted">
      {label}
      <input
        type="datetime-local"
        className={`field w-auto border-edge ${values[name] ? "text-ink" : ""}`}
        value={localTime(values[name]).slice(0, -":00".length)}
        onChange={({ target }) => set({ [name]: target.value && new Date(target.value).toISOString() })}
      />
    </label>
  );
  return (
    <search className="flex shrink-0 flex-wrap items-center gap-2 border-b px-4 py-2">
      <FilterSelect
        label="Type"
        value={values.type}
        options={Object.entries(TYPES)}
        onChange={(type) => set({ type, status: "" })}
      />
      <FilterSelect
        label="Status"
        value={values.status}
        options={statuses.map((one) => [one, inWords(one)] as const)}
        onChange={(status) => set({ status })}
      />
      <FilterSelect
        label="Server"
        value={values.server}
        options={tools.map((tool) => tool.server)}
        onChange={(server) => set({ server })}
      />
      <FilterSelect
        label="Tool"
        value={values.tool}
        options={tools.map((tool) => tool.name)}
        onChange={(tool) => set({ tool })}
      />
      {seesOthers && (
        <input
          aria-label="User"
          placeholder="User"
          className="field w-28! border-edge"
          value={values.user}
          onChange={({ target }) => set({ user: target.value })}
        />
      )}
      {timeField("since", "From")}
      {timeField("until", "to")}
      {(["runId", "callId"] as const).map(
        (name) =>
          values[name] && (
            <Button
              key={name}
              icon={X}
              className="border-accent! bg-accent-soft! font-normal"
              onClick={() => set({ [name]: "" })}
            >
              {name === "runId" ? "Run" : "Call"} …{values[name].slice(-6)}
            </Button>
          ),
      )}
      {isFiltered && (
        <Button look="quiet" onClick={clear}>
          Clear
        </Button>
      )}
    </search>
  );
}
