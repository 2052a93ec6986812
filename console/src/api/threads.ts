import { useQueryClient } from "@tanstack/react-query";
import { useCaller } from "./caller";
import { useCommand, useGet } from "./hooks";
import { type Request, route } from "./http";
import type { Thread, ThreadChanges } from "./types.gen";

export function useThread(id: string | undefined) {
  return useGet<Thread>(route`/threads/${id ?? ""}`, { enabled: id !== undefined }).data;
}

/** A visitor may read the thread while it waits for their decision, and change nothing. */
export function useIsVisitor(id: string): boolean {
  const [thread, caller] = [useThread(id), useCaller()];
  return !!thread && !(caller.has("admin") || (thread.owner === caller.user && caller.has("user")));
}

export function useThreadChange(id: string) {
  const cache = useQueryClient();
  return useCommand(async (api, body: ThreadChanges) => {
    await changeThread(api, id, body);
    await cache.invalidateQueries({ queryKey: ["threads", id] });
  });
}

/** Any run: the main one, a child, a background task or a queued message. */
export const cancelRun = (api: Request, id: string) => api("POST", route`/runs/${id}/cancel`);
export const compactThread = (api: Request, id: string) => api("POST", route`/threads/${id}/compact`);
export const stopEverything = (api: Request, id: string) => api("POST", route`/threads/${id}/stop`);
export const changeThread = (api: Request, id: string, body: ThreadChanges) =>
  api("PATCH", route`/threads/${id}`, { body });
