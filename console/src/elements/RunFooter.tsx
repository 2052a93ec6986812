import { formatJson } from "../api/json";
import type { FinalEvent } from "../api/types.gen";
import { CodeBlock } from "../content/CodeBlock";
import { count, duration, tokens } from "../ui/format";

export function RunFooter({ event, startedAt }: { event: FinalEvent; startedAt?: string }) {
  const used = event.usage.inputTokens + event.usage.outputTokens;
  const facts = [
    event.stopReason === "cancelled"
      ? "Stopped"
      : event.stopReason === "stop"
        ? "Done"
        : "Ended by the provider",
    startedAt && duration(Date.parse(event.at) - Date.parse(startedAt)),
    event.steps > 1 && count(event.steps, "model call"),
    used > 0 && `${tokens(used)} tokens`,
  ];
  return (
    <div data-element="RunFooter" className="space-y-2">
      {event.structured !== undefined && <CodeBlock code={formatJson(event.structured)} language="json" />}
      <p className="text-muted text-xs">{facts.filter(Boolean).join(" · ")}</p>
    </div>
  );
}
