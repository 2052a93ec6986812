import { useQuery } from "@tanstack/react-query";
import { use } from "react";
import { useLocation } from "wouter";
import { ApiContext, useCommand } from "../api/hooks";
import { type Query, type Request, route } from "../api/http";
import { useIsVisitor } from "../api/threads";
import type { NewRewind, RewindPreview, Rewound, Thread } from "../api/types.gen";
import { useView } from "../live/openThread";
import { toast } from "../ui/toast";

let awaited: string | undefined;

/** Under a key of the caller's choice, since events refresh by its first word. */
export function useReading<T>(key: string, path: string, query?: Query, gcTime = 60_000) {
  const api = use(ApiContext);
  return useQuery({ queryKey: [key, path, query], queryFn: () => api<T>("GET", path, { query }), gcTime });
}

/** Why the caller cannot rewind or fork the thread, if they cannot. */
export function useRefusal(threadId: string): string | undefined {
  return useIsVisitor(threadId) ? "Only the thread's owner can do this" : undefined;
}

/** Why the thread cannot be rewound at the moment, if it cannot. */
export function useHindrance(threadId: string): string | undefined {
  const isRunning = useView((view) => !!view.run);
  return useRefusal(threadId) ?? (isRunning ? "Wait for the run, or stop it" : undefined);
}

export function previewPath(threadId: string, checkpointId: string): string {
  return route`/threads/${threadId}/checkpoints/${checkpointId}/preview`;
}

export function rewind(api: Request, threadId: string, body: NewRewind): Promise<Rewound> {
  awaited = body.checkpointId;
  return api<Rewound>("POST", route`/threads/${threadId}/rewind`, { body });
}

/** True once, for the rewind that this tab asked for. Its control has folded away, with the focus. */
export function takeFocusFor(checkpointId: string): boolean {
  if (awaited !== checkpointId) return false;
  awaited = undefined;
  return true;
}

/** Rewinds at once where the preview holds nothing to decide, and otherwise calls `review`. */
export function useQuickRewind(
  threadId: string,
  body: NewRewind,
  isPlain: (preview: RewindPreview) => boolean,
  review: () => void,
) {
  const command = useCommand(async (api) => {
    const preview = await api<RewindPreview>("GET", previewPath(threadId, body.checkpointId));
    if (isPlain(preview)) await rewind(api, threadId, { ...body, previewId: preview.id });
    else review();
  });
  // The dialog is where a refusal is explained.
  return { isPending: command.isPending, start: () => command.mutate(undefined, { onError: review }) };
}

export function useFork(threadId: string) {
  const [, navigate] = useLocation();
  return useCommand(async (api, checkpointId: string | undefined) => {
    const fork = await api<Partial<Thread>>("POST", route`/threads/${threadId}/fork`, {
      body: { checkpointId },
    });
    // A sample's stand-in makes none.
    if (!fork.id) return;
    navigate(route`/threads/${fork.id}`);
    toast("Forked into a new thread");
  });
}
