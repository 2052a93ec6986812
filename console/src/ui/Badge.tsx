import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { classes } from "./format";

export type Tone = "neutral" | "accent" | "amber" | "red" | "green";

export const TEXT_TONES: Record<Tone, string> = {
  neutral: "text-muted",
  accent: "text-accent",
  amber: "text-amber",
  red: "text-red",
  green: "text-green",
};
const FILLS: Record<Tone, string> = {
  neutral: "bg-tint",
  accent: "bg-accent-soft",
  amber: "bg-amber-soft",
  red: "bg-red-soft",
  green: "bg-green-soft",
};

export interface Status {
  tone: Tone;
  icon: LucideIcon;
  word: string;
}

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }) {
  const shape =
    "inline-flex h-5 shrink-0 items-center whitespace-nowrap rounded-sm px-1.5 font-medium font-sans text-xs";
  return <span className={classes(shape, TEXT_TONES[tone], FILLS[tone])}>{children}</span>;
}

/** A state is always an icon and a word, never a colour alone. */
export function StatusLabel({ tone, icon: Icon, word }: Status) {
  return (
    <span
      className={classes("inline-flex shrink-0 items-center gap-1.5 whitespace-nowrap", TEXT_TONES[tone])}
    >
      <Icon />
      {word}
    </span>
  );
}
