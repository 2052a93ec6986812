import type { SchedulesResult } from "../../../api/types.gen";
import { at, type Feature, heldCall, result } from "../script";

const [ID, TOOL] = ["call_schedule", "start_schedule"];
const DAY_SECONDS = 86_400;
const args = { name: "Open refunds", prompt: "List the refunds that are still open.", cron: "0 9 * * *" };
const shown = {
  ...args,
  cadence: "At 09:00 every day",
  timezone: "UTC",
  target: "this_thread" as const,
  nextFires: [1, 2, 3].map((days) => `${at(days * DAY_SECONDS).slice(0, 10)}T09:00:00Z`),
};

const { called, held, readings } = heldCall(ID, TOOL, args, { preview: { kind: "schedule", ...shown } });
const started: SchedulesResult = {
  kind: "schedules",
  schedules: [{ ...shown, id: "schedule_sample", status: "active", pauseReason: null, lastOutcome: null }],
  now: at(0),
  userTimezone: "UTC",
};

export const schedules: Feature = {
  samples: {
    run_paused: { elements: ["SchedulePreview"], events: [called, held] },
    tool_result: {
      elements: ["ScheduleResult"],
      events: [called, result(ID, { label: TOOL, content: JSON.stringify(started) }, { ...started })],
      opens: [ID],
    },
  },
  readings: (_, general) => readings(general),
};
