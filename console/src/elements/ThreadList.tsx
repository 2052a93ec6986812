import { CircleX, Hand } from "lucide-react";
import { useState } from "react";
import { Link, useRoute } from "wouter";
import { usePages } from "../api/hooks";
import type { Thread } from "../api/types.gen";
import { ThreadMenu } from "../chat/ThreadMenu";
import { Spinner } from "../ui/Button";
import { Chevron } from "../ui/Disclosure";
import { classes } from "../ui/format";
import { Pending } from "../ui/States";
import { VirtualList } from "../ui/VirtualList";

const DAY_MS = 86_400_000;
const ARCHIVED = "Archived";
const dayName = new Intl.DateTimeFormat("en", { weekday: "long" });
const monthName = new Intl.DateTimeFormat("en", { month: "long", year: "numeric" });

export function ThreadList() {
  const [showsArchive, setShowsArchive] = useState(false);
  const pinned = usePages<Thread>("/threads", {
    query: { order: "active", archived: false, pinned: true, limit: 200 },
  });
  const recent = usePages<Thread>("/threads", { query: { order: "active", archived: false, pinned: false } });
  const archived = usePages<Thread>("/threads", { query: { order: "active", archived: true } });
  if (!(pinned.items && recent.items)) return <Pending of={pinned.error ? pinned : recent} />;

  // The lists are read one by one, so for a moment a thread can be in two.
  const current = [...new Map([...pinned.items, ...recent.items].map((one) => [one.id, one])).values()];
  const rows: (Thread | string)[] = current.flatMap((thread, index) => {
    const before = current[index - 1];
    return before && groupOf(before) === groupOf(thread) ? [thread] : [groupOf(thread), thread];
  });
  if (!recent.hasMore && archived.items?.length) {
    rows.push(
      ARCHIVED,
      ...(showsArchive ? archived.items.filter((one) => !current.some(({ id }) => id === one.id)) : []),
    );
  }
  return (
    <div data-element="ThreadList" className="flex min-h-0 flex-1 flex-col">
      {rows.length === 0 && <p className="px-4 py-3 text-muted">Your threads will be listed here.</p>}
      <VirtualList
        label="Threads"
        className="px-2"
        items={[...new Set(rows)]}
        keyOf={(row) => (typeof row === "string" ? row : row.id)}
        rowHeight={32}
        onNearEnd={recent.hasMore || !showsArchive ? recent.loadMore : archived.loadMore}
      >
        {(row) =>
          row === ARCHIVED ? (
            <button
              type="button"
              aria-expanded={showsArchive}
              className="caption mt-2 flex h-8 w-full items-center gap-1 px-2 max-md:h-11"
              onClick={() => setShowsArchive(!showsArchive)}
            >
              {ARCHIVED}
              <Chevron open={showsArchive} />
            </button>
          ) : typeof row === "string" ? (
            <p className="caption px-2 pt-4 pb-1">{row}</p>
          ) : (
            <ThreadRow thread={row} />
          )
        }
      </VirtualList>
    </div>
  );
}

function ThreadRow({ thread }: { thread: Thread }) {
  const [, open] = useRoute("/threads/:id");
  const isOpen = open?.id === thread.id;
  return (
    <div
      className={classes(
        "group flex h-8 items-center rounded-md hover:bg-hover max-md:h-11",
        isOpen && "bg-hover",
      )}
    >
      <Link
        href={`/threads/${thread.id}`}
        aria-current={isOpen ? "page" : undefined}
        className="flex h-full min-w-0 flex-1 items-center gap-2 rounded-md px-2 -outline-offset-2"
      >
        <span
          dir="auto"
          className={classes("min-w-0 flex-1 truncate", thread.unread && !isOpen && "font-medium")}
        >
          {thread.title || "Untitled"}
        </span>
        <ThreadState thread={thread} isOpen={isOpen} />
      </Link>
      <ThreadMenu
        thread={thread}
        className="md:not-group-hover:not-group-focus-within:not-aria-expanded:sr-only"
      />
    </div>
  );
}

function ThreadState({ thread, isOpen }: { thread: Thread; isOpen: boolean }) {
  const marks = {
    running: ["Running", "text-muted", <Spinner key="mark" />],
    waiting: ["Needs you", "text-amber", <Hand key="mark" />],
    failed: ["Failed", "text-red", <CircleX key="mark" />],
    idle:
      thread.unread && !isOpen
        ? (["Unread", "", <span key="mark" className="mx-1 block size-2 rounded-full bg-accent" />] as const)
        : null,
  } as const;
  const [word, look, mark] = marks[thread.status] ?? [];
  if (!word) return null;
  return (
    <span title={word} className={classes("flex items-center gap-1 text-xs", look)}>
      {mark}
      <span className={thread.status === "waiting" || thread.status === "failed" ? undefined : "sr-only"}>
        {word}
      </span>
    </span>
  );
}

function groupOf(thread: Thread): string {
  if (thread.pinned) return "Pinned";
  const active = new Date(thread.activeAt);
  const days = Math.round((new Date().setHours(0, 0, 0, 0) - new Date(active).setHours(0, 0, 0, 0)) / DAY_MS);
  return days <= 0 ? "Today" : days === 1 ? "Yesterday" : (days < 7 ? dayName : monthName).format(active);
}
