import { Eye, PanelRight, SearchX, TextSearch } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { Link } from "wouter";
import { useCaller } from "../api/caller";
import { useIsVisitor, useThread, useThreadChange } from "../api/threads";
import type { Thread } from "../api/types.gen";
import { NeedsYou, RunStatus } from "../elements/RunStatus";
import { ThreadContext } from "../live/openThread";
import { type ThreadStore, useThreadState } from "../live/threadStore";
import { askToFind, useFinding } from "../search/finding";
import { PageHeader } from "../shell/PageHeader";
import { waitingCalls } from "../thread/calls";
import { lastSaid } from "../thread/rows";
import { Badge } from "../ui/Badge";
import { buttonLook, IconButton } from "../ui/Button";
import { KeptContext } from "../ui/hooks";
import { hasMod, MOD, useKeys } from "../ui/keyboard";
import { onDemand } from "../ui/onDemand";
import { Empty, ErrorNote, Skeleton } from "../ui/States";
import { useActivity } from "../workbench/useActivity";
import { useWorkbenchState, WorkbenchContext } from "../workbench/useWorkbench";
import { Composer, type ComposerControls } from "./Composer";
import { Dock } from "./Dock";
import { FileDrop } from "./FileDrop";
import { Rename, ThreadMenu } from "./ThreadMenu";
import { Transcript, type TranscriptControls } from "./Transcript";

const Workbench = onDemand(async () => (await import("../workbench/Workbench")).Workbench);
const FindBar = onDemand(async () => (await import("../search/FindBar")).FindBar);

export function ThreadPage({ store }: { store: ThreadStore }) {
  const status = useThreadState(store, (state) => state.status);
  const error = useThreadState(store, (state) => state.error);
  const run = useThreadState(store, (state) => state.view.run);
  const isNeeded = useThreadState(store, (state) => waitingCalls(state.view).length > 0);
  const context = useThreadState(store, (state) => state.view.context);
  const [thread, caller] = [useThread(store.id), useCaller()];
  const [kept] = useState(() => new Map<string, unknown>());
  const [isRenaming, setRenaming] = useState(false);
  const [askedToFind, closeFind] = useFinding();
  const [transcript, composer] = [useRef<TranscriptControls>(null), useRef<ComposerControls>(null)];
  useReadReceipt(store.id, thread?.owner === caller.user ? thread : undefined);
  const isVisitor = useIsVisitor(store.id);
  const { state: bench, controls } = useWorkbenchState(isVisitor);
  const active = useActivity(store, bench.isOpen ? bench.tab : undefined);
  const toggleWorkbench = () => controls.change({ isOpen: !bench.isOpen });
  const show = (key: string) => transcript.current?.show(key);
  useKeys((event) => {
    if (!(hasMod(event) && event.key === ".")) return;
    event.preventDefault();
    toggleWorkbench();
  });

  if (status === "missing") {
    return (
      <>
        <PageHeader title="Not found" />
        <Empty
          icon={SearchX}
          action={
            <Link href="/" className={buttonLook()}>
              Back to the start
            </Link>
          }
        >
          This thread was deleted, or you may no longer read it.
        </Empty>
      </>
    );
  }
  const chat = (
    <div className="flex min-w-0 flex-1 flex-col">
      <PageHeader
        title={thread ? thread.title || "Untitled" : "Thread"}
        onRename={thread && !isVisitor ? () => setRenaming(true) : undefined}
      >
        {thread?.archived && <Badge>Archived</Badge>}
        {isNeeded ? <NeedsYou /> : run && <RunStatus run={run} withTime />}
        <IconButton
          label="Find in thread"
          title={`Find in thread (${MOD}+F)`}
          icon={TextSearch}
          className="md:-mr-2"
          onClick={askToFind}
        />
        {thread && !isVisitor && <ThreadMenu thread={thread} />}
        <span className="relative flex md:-ml-2">
          <IconButton
            id="workbench-toggle"
            label="Workbench"
            title={`Workbench (${MOD}+.)`}
            icon={PanelRight}
            aria-expanded={bench.isOpen}
            onClick={toggleWorkbench}
          />
          {!bench.isOpen && active.length > 0 && (
            <span
              role="img"
              aria-label="The workbench has news"
              className="pointer-events-none absolute top-1 right-1 size-1.5 rounded-full bg-accent max-md:top-2.5 max-md:right-2.5"
            />
          )}
        </span>
      </PageHeader>
      {thread && isRenaming && <Rename thread={thread} onClose={() => setRenaming(false)} />}
      {askedToFind > 0 && status === "ready" && (
        <FindBar threadId={store.id} asked={askedToFind} onShow={show} onClose={closeFind} />
      )}
      <FileDrop onFiles={(files) => composer.current?.attach(files)}>
        {status === "ready" ? (
          <Transcript ref={transcript} store={store} />
        ) : (
          <div className="column flex-1 pt-4">
            {error ? (
              <ErrorNote error={error} onRetry={() => window.dispatchEvent(new Event("online"))} />
            ) : (
              <Skeleton lines={6} />
            )}
          </div>
        )}
        <div className="column pb-4 max-md:px-2 max-md:pb-2">
          {thread && isVisitor ? (
            <p className="flex gap-2 rounded-md bg-tint px-3 py-2 text-muted">
              <Eye className="mt-0.5" />
              This thread is {thread.owner}'s. You can read it while it waits for your decision.
            </p>
          ) : (
            <>
              <LiveDock store={store} onShow={show} />
              <Composer
                ref={composer}
                threadId={store.id}
                runId={run?.id}
                context={context}
                lastSaid={() => lastSaid(store.state.view)}
                onSent={() => transcript.current?.showLatest()}
              />
            </>
          )}
        </div>
      </FileDrop>
    </div>
  );
  return (
    <ThreadContext value={store}>
      <WorkbenchContext value={controls}>
        <KeptContext value={kept}>
          <div className="flex min-h-0 flex-1">
            {chat}
            {bench.isOpen && (
              <Workbench state={bench} active={active} onChange={controls.change} onShow={show} />
            )}
          </div>
        </KeptContext>
      </WorkbenchContext>
    </ThreadContext>
  );
}

function LiveDock({ store, onShow }: { store: ThreadStore; onShow: (key: string) => void }) {
  return <Dock threadId={store.id} view={useThreadState(store, (state) => state.view)} onShow={onShow} />;
}

/** A thread counts as read once its owner has it in sight. */
function useReadReceipt(id: string, own: Thread | undefined) {
  const { mutate } = useThreadChange(id);
  useEffect(() => {
    const markRead = () => own?.unread && !document.hidden && mutate({ unread: false });
    markRead();
    document.addEventListener("visibilitychange", markRead);
    return () => document.removeEventListener("visibilitychange", markRead);
  }, [own, mutate]);
}
