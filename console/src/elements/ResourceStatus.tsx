import { CircleCheck, Unplug } from "lucide-react";
import type { Server } from "../api/types.gen";
import { StatusLabel } from "../ui/Badge";

const STATUSES = {
  connected: { tone: "green", icon: CircleCheck, word: "Connected" },
  disconnected: { tone: "red", icon: Unplug, word: "Disconnected" },
} as const;

export function ResourceStatus({ server }: { server: Server }) {
  return (
    <span data-element="ResourceStatus" className="flex text-xs">
      <StatusLabel {...STATUSES[server.status]} />
    </span>
  );
}
