/** Every key here starts with "workspace" or "checkpoints", which is what the server's events refresh. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { use, useMemo } from "react";
import { ApiContext, readPages } from "../../api/hooks";
import { type Query, type Request, route } from "../../api/http";
import type { ChangedFile, Checkpoint, WorkspaceEntries } from "../../api/types.gen";

const MAX_PAGES = 10;

export type Changes = ReadonlyMap<string, ChangedFile["change"]>;

export function reading<T>(api: Request, threadId: string, below: string, query?: Query) {
  return {
    queryKey: ["workspace", threadId, below, query],
    queryFn: () => api<T>("GET", route`/threads/${threadId}` + below, { query }),
  };
}

export function useReading<T>(threadId: string, below: string, query?: Query) {
  return useQuery(reading<T>(use(ApiContext), threadId, below, query));
}

/** Without a thread, among the caller's own files. */
export function usePaths(threadId: string | undefined, typed: string | undefined) {
  const api = use(ApiContext);
  const path = `${threadId ? route`/threads/${threadId}` : ""}/workspace/paths`;
  return useQuery({
    queryKey: ["workspace", threadId, "paths", typed],
    queryFn: () => api<WorkspaceEntries>("GET", path, { query: { q: typed } }),
    enabled: typed !== undefined,
    placeholderData: keepPreviousData,
  });
}

/** What this thread has done to the files. */
export function useChanges(threadId: string): Changes {
  const api = use(ApiContext);
  const { data } = useQuery({
    queryKey: ["workspace", threadId, "all changes"],
    queryFn: () => readPages<ChangedFile>(api, route`/threads/${threadId}/changes`, {}, MAX_PAGES),
  });
  return useMemo(() => new Map(data?.items.map(({ path, change }) => [path, change])), [data]);
}

/** Those with files, newest first. */
export function useCheckpoints(threadId: string): Checkpoint[] {
  const api = use(ApiContext);
  const { data } = useQuery({
    queryKey: ["checkpoints", threadId, "with files"],
    queryFn: () =>
      readPages<Checkpoint>(api, route`/threads/${threadId}/checkpoints`, { limit: 200 }, MAX_PAGES),
  });
  return data?.items.filter((one) => one.hasFiles) ?? [];
}
