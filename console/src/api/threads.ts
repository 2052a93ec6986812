import { useQueryClient } from "@tanstack/react-query";
import { useCommand, useGet } from "./hooks";
import { route } from "./http";
import type { Thread, ThreadChanges } from "./types.gen";

export function useThread(id: string | undefined) {
  return useGet<Thread>(route`/threads/${id ?? ""}`, { enabled: id !== undefined }).data;
}

export function useThreadChange(id: string) {
  const cache = useQueryClient();
  return useCommand(async (api, body: ThreadChanges) => {
    await api("PATCH", route`/threads/${id}`, { body });
    await cache.invalidateQueries({ queryKey: ["threads", id] });
  });
}
