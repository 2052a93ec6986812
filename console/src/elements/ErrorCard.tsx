import { CircleX, RotateCw } from "lucide-react";
import { useCommand } from "../api/hooks";
import { route } from "../api/http";
import type { ErrorEvent } from "../api/types.gen";
import { Button } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { ErrorNote } from "../ui/States";

const CAUSES: Record<string, string> = {
  stream_error: "The model did not answer",
  rate_limit_tokens: "The model's rate limit was reached",
  limit_exceeded: "A limit was reached",
  max_tokens_reached: "The reply was cut off",
  tool_call_on_final_step: "The agent ran out of steps",
  content_filtered: "The provider filtered the reply",
  structured_output_failed: "The answer did not fit its schema",
};

export function ErrorCard({ event, isLatest }: { event: ErrorEvent; isLatest: boolean }) {
  const runId = event.runId ?? "";
  const retry = useCommand((api) => api("POST", route`/runs/${runId}/retry`));
  return (
    <div data-element="ErrorCard" className="space-y-1 rounded-md border border-red/40 px-4 py-3">
      <p className="flex items-center gap-2 font-medium text-red">
        <CircleX />
        {CAUSES[event.code] ?? "The run failed"}
      </p>
      <p className="wrap-anywhere">{event.message}</p>
      <div className="flex flex-wrap items-center gap-x-3 pt-1">
        {isLatest &&
          (event.retriable ? (
            <Button small icon={RotateCw} busy={retry.isPending} onClick={() => retry.mutate()}>
              Retry
            </Button>
          ) : (
            <span className="text-muted">Send a message to go on.</span>
          ))}
        <span className="ml-auto flex min-w-0 items-center">
          <span className="mono truncate text-muted text-xs!">{runId}</span>
          <CopyButton text={runId} label="Copy run id" />
        </span>
      </div>
      <ErrorNote error={retry.error} />
    </div>
  );
}
