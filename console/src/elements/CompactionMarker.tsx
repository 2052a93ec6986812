import { FoldVertical } from "lucide-react";
import type { CompactionFinishedEvent } from "../api/types.gen";
import { Spinner } from "../ui/Button";
import { Disclosure } from "../ui/Disclosure";
import { count, tokens } from "../ui/format";

const CHARS_PER_TOKEN = 4;

export function CompactionMarker({ finished }: { finished?: CompactionFinishedEvent }) {
  return (
    <div data-element="CompactionMarker" className="-mx-1.5 text-muted">
      {finished ? (
        <Disclosure id={`compaction-${finished.seq}`} summary={<Sizes event={finished} />}>
          <div className="mb-2 ml-3.5 border-l pl-4">
            <p className="caption py-1">What the model now sees in their place</p>
            <p className="wrap-anywhere whitespace-pre-wrap">{finished.summary}</p>
          </div>
        </Disclosure>
      ) : (
        <p className="flex h-7 items-center gap-2 px-1.5">
          <Spinner />
          Condensing earlier messages
        </p>
      )}
    </div>
  );
}

function Sizes({ event }: { event: CompactionFinishedEvent }) {
  const [before, after] = [event.before, event.after].map((size) =>
    tokens(Math.round(size.chars / CHARS_PER_TOKEN)),
  );
  return (
    <>
      <FoldVertical />
      Condensed {count(event.droppedCount, "message")}, from about {before} to {after} tokens
    </>
  );
}
