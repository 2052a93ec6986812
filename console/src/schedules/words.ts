/** What schedules and their fires are called, and their times in their own zone. */

import {
  CalendarCheck,
  CalendarClock,
  CircleCheck,
  CircleDot,
  CirclePause,
  CircleSlash,
  CircleX,
  Clock,
  Hand,
  SkipForward,
  TriangleAlert,
} from "lucide-react";
import type { Schedule, ScheduleFire } from "../api/types.gen";
import type { Status } from "../ui/Badge";

type PauseReason = NonNullable<Schedule["pauseReason"]>;

export const OUTCOMES: Record<ScheduleFire["outcome"], Status> = {
  queued: { tone: "neutral", icon: Clock, word: "Queued" },
  running: { tone: "accent", icon: CircleDot, word: "Running" },
  waiting: { tone: "amber", icon: Hand, word: "Waiting" },
  completed: { tone: "green", icon: CircleCheck, word: "Completed" },
  failed: { tone: "red", icon: CircleX, word: "Failed" },
  cancelled: { tone: "neutral", icon: CircleSlash, word: "Cancelled" },
  skipped: { tone: "neutral", icon: SkipForward, word: "Skipped" },
};

export const PAUSE_REASONS: Record<PauseReason, string> = {
  user: "Paused by a person.",
  agent: "Paused by the agent.",
  failures: "Paused because five runs in a row failed.",
  thread_lost: "Paused because its thread is gone. Resuming starts a new one.",
  owner_lost: "Paused because its owner has lost their key or their role.",
  removed_from_file: "Paused because the server's file no longer has it.",
  fault: "Paused because the server could not fire it. Its log has the cause.",
};

export const SKIP_REASONS: Record<NonNullable<ScheduleFire["skipReason"]>, string> = {
  previous_unfinished: "The run before it was not finished.",
  queue_full: "The thread's queue was full.",
  thread_lost: "Its thread was gone.",
  owner_lost: "Its owner had lost their key or their role.",
  restored_from_backup: "The server started from a backup, and this may have run since that was made.",
};

export const TARGETS: Record<Schedule["target"], string> = {
  new_thread: "A new thread each time",
  this_thread: "The same thread each time",
};

export function isPausedByItself({ pauseReason }: Pick<Schedule, "pauseReason">): boolean {
  return pauseReason !== null && pauseReason !== "user" && pauseReason !== "agent";
}

export function statusOf(schedule: Pick<Schedule, "status" | "pauseReason">): Status {
  if (schedule.status === "active") return { tone: "neutral", icon: CalendarClock, word: "Active" };
  if (schedule.status === "done") return { tone: "neutral", icon: CalendarCheck, word: "Done" };
  return isPausedByItself(schedule)
    ? { tone: "amber", icon: TriangleAlert, word: "Paused" }
    : { tone: "neutral", icon: CirclePause, word: "Paused" };
}

/** A browser may not know a zone that the server does. It then uses its own, and the time says which. */
export function timeIn(zone: string, at: string): string {
  const date = new Date(at);
  const parts: Intl.DateTimeFormatOptions = {
    ...{ weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" },
    ...{ hourCycle: "h23", timeZoneName: "short" },
    year: date.getFullYear() === new Date().getFullYear() ? undefined : "numeric",
  };
  try {
    return date.toLocaleString(undefined, { ...parts, timeZone: zone });
  } catch {
    return date.toLocaleString(undefined, parts);
  }
}
