import { Brain } from "lucide-react";
import type { MessageItem } from "../thread/view";
import { Disclosure } from "../ui/Disclosure";
import { span } from "../ui/format";

const LIVE_CHARS = 110;

export function Reasoning({ message }: { message: MessageItem }) {
  const { reasoning, reasoningMs } = message;
  const isGoingOn = message.state === "streaming" && !message.text;
  const done = reasoningMs === null ? "Thought" : `Thought for ${span(Math.max(reasoningMs, 1000))}`;
  const latest = reasoning.trimEnd().split("\n").pop()?.slice(-LIVE_CHARS);
  const summary = (
    <span className="flex min-w-0 items-center gap-2 text-muted">
      <Brain />
      <span className="truncate">{isGoingOn ? `Thinking: ${latest}` : done}</span>
    </span>
  );
  return (
    <div data-element="Reasoning" className="-mx-1.5">
      <Disclosure id={`reasoning-${message.key}`} summary={summary}>
        <p className="wrap-anywhere mb-2 ml-3.5 whitespace-pre-wrap border-l pl-4 text-muted">
          {reasoning.trim()}
        </p>
      </Disclosure>
    </div>
  );
}
