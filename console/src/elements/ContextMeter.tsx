import { FoldVertical } from "lucide-react";
import { Popover } from "radix-ui";
import { useAgent } from "../api/caller";
import { useCommand, useGet } from "../api/hooks";
import { type Page, route } from "../api/http";
import { toNumber } from "../api/json";
import type { Spending, UsageUpdatedEvent } from "../api/types.gen";
import { Button } from "../ui/Button";
import { dollars, tokens } from "../ui/format";
import { PopoverPanel } from "../ui/PopoverPanel";
import { ErrorNote, Pending } from "../ui/States";

const FULL_FROM = 80;
const SHOWN_RUNS = 5;
const PURPOSES: Record<string, string> = { agent: "Agent", summary: "Summaries", title: "Title" };

export function ContextMeter({ usage, isRunning }: { usage: UsageUpdatedEvent; isRunning: boolean }) {
  const compactsAt = useAgent()?.compactionTokens;
  const [used, threadId] = [usage.contextTokens ?? 0, usage.threadId ?? ""];
  const room = usage.contextWindow ?? compactsAt ?? used;
  const percent = Math.min(Math.round((100 * used) / (room || 1)), 100);
  const compact = useCommand((api) => api("POST", route`/threads/${threadId}/compact`));
  return (
    <Popover.Root>
      <Popover.Trigger asChild>
        <Button
          data-element="ContextMeter"
          look="quiet"
          small
          aria-label={`Context: ${percent}% used`}
          className={percent >= FULL_FROM ? "font-normal text-amber!" : "font-normal"}
        >
          <svg
            viewBox="0 0 16 16"
            className="size-4 -rotate-90"
            fill="none"
            strokeWidth="2"
            aria-hidden="true"
          >
            <circle cx="8" cy="8" r="6" className="stroke-edge" />
            <circle
              cx="8"
              cy="8"
              r="6"
              stroke="currentColor"
              pathLength="100"
              strokeDasharray={`${percent} 100`}
            />
          </svg>
          {percent}%
        </Button>
      </Popover.Trigger>
      <PopoverPanel label="Context and usage" align="end" className="w-88 divide-y">
        <div className="flex items-center gap-3 p-3">
          <p className="flex-1">
            <span className="font-medium">
              {usage.estimated && "About "}
              {tokens(used)} of {tokens(room)} tokens
            </span>
            <span className="block text-muted text-xs">
              {usage.contextWindow ? "Of the model's window" : "Until it is condensed"}
            </span>
          </p>
          <Button
            small
            icon={FoldVertical}
            disabled={isRunning}
            title={isRunning ? "Not while a run is going" : undefined}
            busy={compact.isPending}
            onClick={() => compact.mutate()}
          >
            Condense
          </Button>
        </div>
        <ErrorNote error={compact.error} className="m-3" />
        <UsageTable threadId={threadId} />
      </PopoverPanel>
    </Popover.Root>
  );
}

function UsageTable({ threadId }: { threadId: string }) {
  const usage = useGet<Page<Spending>>(route`/threads/${threadId}/usage`);
  if (!usage.data) return <Pending of={usage} lines={2} />;
  const all = usage.data.items;
  const runs = [...new Set(all.flatMap((one) => one.runId ?? []))];
  const hasCost = all.some((one) => one.cost !== null);
  const groups: [string, Spending[]][] = [
    ...runs
      .slice(0, SHOWN_RUNS)
      .map((id, index): [string, Spending[]] => [
        index ? `Run ${runs.length - index}` : "Latest run",
        all.filter((one) => one.runId === id),
      ]),
    ...Object.entries(PURPOSES).map(([purpose, name]): [string, Spending[]] => [
      `${name}, in all`,
      all.filter((one) => one.purpose === purpose),
    ]),
  ];
  return (
    <div className="p-3">
      <table className="w-full text-right [&_:is(td,th)]:py-0.5">
        <thead className="text-muted text-xs">
          <tr className="*:font-medium">
            <th className="text-left">Tokens</th>
            <th>In</th>
            <th>Cached</th>
            <th>Out</th>
            {hasCost && <th>Cost</th>}
          </tr>
        </thead>
        <tbody>
          {groups.map(([name, parts]) => {
            const sum = (pick: (one: Spending) => number) =>
              parts.reduce((total, one) => total + pick(one), 0);
            const about = parts.some((one) => one.estimated) ? "≈" : "";
            return (
              parts.length > 0 && (
                <tr key={name} className={name.startsWith("Agent") ? "border-t" : undefined}>
                  <th className="text-left font-normal">{name}</th>
                  <td>{about + tokens(sum((one) => one.inputTokens))}</td>
                  <td>{tokens(sum((one) => one.cachedTokens))}</td>
                  <td title={`${sum((one) => one.reasoningTokens)} for reasoning`}>
                    {about + tokens(sum((one) => one.outputTokens))}
                  </td>
                  {hasCost && <td>{dollars(sum((one) => toNumber(one.cost ?? 0)))}</td>}
                </tr>
              )
            );
          })}
        </tbody>
      </table>
      {all.some((one) => one.estimated) && (
        <p className="mt-1 text-muted text-xs">≈ estimated, because the provider gave no counts.</p>
      )}
    </div>
  );
}
