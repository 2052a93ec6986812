import { Info, TriangleAlert } from "lucide-react";
import { serverNow } from "../api/http";
import type { NoticeEvent } from "../api/types.gen";
import { span } from "../ui/format";
import { useNow } from "../ui/hooks";

export function Notice({ event }: { event: NoticeEvent }) {
  const retryAt = Date.parse(event.retryAt ?? "");
  const left = retryAt - useNow(retryAt > serverNow());
  const Icon = event.level === "info" ? Info : TriangleAlert;
  return (
    <p data-element="Notice" className="wrap-anywhere flex gap-2 text-muted">
      <Icon className="mt-0.5" />
      <span>
        {event.message} {left > 0 && <span className="text-ink">{span(left + 999)} left</span>}
      </span>
    </p>
  );
}
