import { FileText } from "lucide-react";
import { useState } from "react";
import type { FilePart } from "../api/types.gen";
import { Revealed } from "../content/Revealed";
import { addressesOf } from "../content/storedImages";
import { onDemand } from "../ui/onDemand";

const Lightbox = onDemand(async () => (await import("../content/Lightbox")).Lightbox);

export function Attachment({ file: { fileId, filename, mediaType } }: { file: FilePart }) {
  const [isEnlarged, setEnlarged] = useState(false);
  const name = filename || mediaType;
  const stored = fileId ? addressesOf(fileId) : undefined;
  if (!(stored && mediaType.startsWith("image/"))) {
    return (
      <a
        data-element="Attachment"
        href={stored?.download}
        className="flex h-8 max-w-full items-center gap-2 rounded-md border bg-page px-2 max-md:h-11"
      >
        <FileText className="text-muted" />
        <span className="truncate">
          <Revealed text={name} />
        </span>
      </a>
    );
  }
  return (
    <>
      <button
        type="button"
        data-element="Attachment"
        className="overflow-hidden rounded-md border bg-page"
        onClick={() => setEnlarged(true)}
      >
        <img src={stored.source} alt={name} className="h-28 w-40 object-cover" />
      </button>
      {isEnlarged && <Lightbox name={name} {...stored} onClose={() => setEnlarged(false)} />}
    </>
  );
}
