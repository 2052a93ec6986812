import { RefreshCw } from "lucide-react";
import { useCaller } from "../../api/caller";
import { useCommand } from "../../api/hooks";
import { route } from "../../api/http";
import type { Server } from "../../api/types.gen";
import { ResourceStatus } from "../../elements/ResourceStatus";
import { IconButton } from "../../ui/Button";
import { count } from "../../ui/format";
import { ErrorNote } from "../../ui/States";

export const ADMINS_ONLY = "Needs the role admin in the tenant default";
const WITHOUT_A_SERVER: Record<string, string> = { http: "REST APIs", python: "Python functions" };

/** Servers and tools are shared by all tenants. */
export function useIsOperator(): boolean {
  const caller = useCaller();
  return caller.has("admin") && caller.tenant === "default";
}

export function ServerHeading({ name, server }: { name: string; server?: Server }) {
  const isOperator = useIsOperator();
  const reconnect = useCommand(async (api) => {
    const { status, lastError } = await api<Server>("POST", route`/servers/${name}/reconnect`);
    if (status !== "connected") throw new Error(`Still not connected: ${lastError}.`);
  });
  const isDown = server?.status === "disconnected";
  return (
    <div className="wrap-anywhere space-y-1 py-2 pr-2 pl-4">
      <div className="flex min-h-7 items-center gap-2">
        <h2 className="truncate font-semibold">{server ? name : (WITHOUT_A_SERVER[name] ?? "Built in")}</h2>
        {server && (
          <>
            <span className="flex-1 whitespace-nowrap text-muted text-xs">
              {server.transport} · {count(server.tools, "tool")}
            </span>
            <ResourceStatus server={server} />
            <IconButton
              label={`Reconnect ${name}`}
              icon={RefreshCw}
              {...(!isOperator && { disabled: true, title: ADMINS_ONLY })}
              busy={reconnect.isPending}
              onClick={() => reconnect.mutate()}
            />
          </>
        )}
      </div>
      {server?.lastError && (
        <p className={isDown ? "text-red text-xs" : "text-muted text-xs"}>Last error: {server.lastError}.</p>
      )}
      {!isDown &&
        server?.faults.map((fault) => (
          <p key={fault} className="text-amber text-xs">
            {fault}
          </p>
        ))}
      <ErrorNote error={reconnect.error} />
    </div>
  );
}
