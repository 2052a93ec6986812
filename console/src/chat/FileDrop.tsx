import { type DragEvent, type ReactNode, useState } from "react";

export function FileDrop({ onFiles, children }: { onFiles: (files: FileList) => void; children: ReactNode }) {
  const [isOver, setOver] = useState(false);
  const ifFiles = (handle: (event: DragEvent) => void) => (event: DragEvent) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    handle(event);
  };
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the Attach button does the same.
    <div
      className="relative flex min-h-0 flex-1 flex-col"
      onDragOver={ifFiles(() => setOver(true))}
      onDragLeave={() => setOver(false)}
      onDrop={ifFiles((event) => {
        setOver(false);
        onFiles(event.dataTransfer.files);
      })}
    >
      {children}
      {isOver && (
        <p className="pointer-events-none absolute inset-2 grid place-items-center rounded-md border-2 border-accent border-dashed bg-page/90 text-accent text-base">
          Drop to attach
        </p>
      )}
    </div>
  );
}
