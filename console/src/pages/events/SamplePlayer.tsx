/** Plays a sample through the reducer and the components that the chat itself uses. */

import { QueryClientProvider } from "@tanstack/react-query";
import { useEffect, useLayoutEffect, useRef, useState } from "react";
import { Router } from "wouter";
import { memoryLocation } from "wouter/memory-location";
import { ApiContext, createQueryClient, useGet } from "../../api/hooks";
import { BASE_PATH, type Page } from "../../api/http";
import type { Server, ServerEvent } from "../../api/types.gen";
import { Dock } from "../../chat/Dock";
import { ThreadMode } from "../../chat/ThreadMode";
import { ThreadModel } from "../../chat/ThreadModel";
import { TranscriptRow } from "../../chat/TranscriptRow";
import { ImageAddressContext } from "../../content/storedImages";
import { ContextMeter } from "../../elements/ContextMeter";
import { RunStatus } from "../../elements/RunStatus";
import { ThreadList } from "../../elements/ThreadList";
import { ThreadContext } from "../../live/openThread";
import { refreshAfter } from "../../live/refresh";
import { ThreadStore, useThreadState } from "../../live/threadStore";
import { reduce } from "../../thread/reducer";
import { rowsOf } from "../../thread/rows";
import { EMPTY_VIEW } from "../../thread/view";
import { KeptContext } from "../../ui/hooks";
import { ServerHeading } from "../tools/ServerHeading";
import { sampleImage } from "./features/media";
import { type Sample, THREAD } from "./script";
import { standInFor } from "./standIns";

const PACE_MS = 450;
const nowhere = memoryLocation({ path: `${BASE_PATH}/`, static: true });

export function SamplePlayer({ sample, isPaced }: { sample: Sample; isPaced: boolean }) {
  const { events, opens = [], tabs = [] } = sample;
  const [count, setCount] = useState(isPaced ? 0 : events.length);
  const played = useRef(events);
  played.current = events.slice(0, count);
  const [{ cache, api, store, kept }] = useState(() => ({
    store: new ThreadStore(THREAD),
    kept: new Map<string, unknown>(opens.map((id) => [`open-${id}`, true])),
    cache: createQueryClient(),
    api: standInFor(() => played.current),
  }));

  useLayoutEffect(
    () => store.set({ view: reduce(EMPTY_VIEW, events.slice(0, count)) }),
    [store, events, count],
  );
  useEffect(() => {
    const latest = events[count - 1];
    if (latest) refreshAfter(latest, cache);
    if (count >= events.length) return;
    const timer = setTimeout(() => setCount(count + 1), PACE_MS);
    return () => clearTimeout(timer);
  }, [count, events, cache]);

  const view = useThreadState(store, (state) => state.view);
  const has = (type: ServerEvent["type"]) => events.some((event) => event.type === type);
  const rows = rowsOf(has("run_started") ? view : { ...view, run: undefined }, view.background);
  return (
    <QueryClientProvider client={cache}>
      <ApiContext value={api}>
        <Router hook={nowhere.hook} base={BASE_PATH}>
          <ThreadContext value={store}>
            <KeptContext value={kept}>
              <ImageAddressContext value={sampleImage}>
                {rows.map((row, index) => (
                  <TranscriptRow key={row.key} row={row} isLast={index === rows.length - 1} />
                ))}
                {view.run?.waitsFor && rows.at(-1)?.kind !== "status" && <RunStatus run={view.run} />}
                {!has("tool_approval_requested") && <Dock threadId={THREAD} view={view} onShow={() => {}} />}
                <div className="flex empty:hidden">
                  {has("mode_changed") && <ThreadMode threadId={THREAD} />}
                  {has("model_changed") && <ThreadModel threadId={THREAD} />}
                  {view.context && <ContextMeter usage={view.context} isRunning={false} />}
                </div>
                {has("thread_updated") && (
                  <div className="flex h-20 w-64 max-w-full flex-col rounded-md border bg-side">
                    <ThreadList />
                  </div>
                )}
                {tabs.map((Tab, index) => (
                  <div key={index} className="mt-2 flex h-72 flex-col rounded-md border">
                    <Tab threadId={THREAD} />
                  </div>
                ))}
                {has("resource_updated") && <Servers />}
              </ImageAddressContext>
            </KeptContext>
          </ThreadContext>
        </Router>
      </ApiContext>
    </QueryClientProvider>
  );
}

function Servers() {
  return useGet<Page<Server>>("/servers").data?.items.map((server) => (
    <ServerHeading key={server.name} name={server.name} server={server} />
  ));
}
