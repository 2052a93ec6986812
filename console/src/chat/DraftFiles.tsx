import { FileText, MonitorUp, Paperclip, Upload as UploadIcon, X } from "lucide-react";
import { useRef, useState } from "react";
import type { Upload } from "../api/types.gen";
import { revealed } from "../content/Revealed";
import { addressesOf } from "../content/storedImages";
import { IconButton, Spinner } from "../ui/Button";
import { bytes } from "../ui/format";
import { Menu, MenuItem } from "../ui/Menu";
import { onDemand } from "../ui/onDemand";
import { captureScreen } from "./captureScreen";
import type { Uploading } from "./useDraft";

const Lightbox = onDemand(async () => (await import("../content/Lightbox")).Lightbox);

export function DraftFiles({
  files,
  uploading,
  onRemove,
}: {
  files: Upload[];
  uploading: Uploading[];
  onRemove: (file: Upload) => void;
}) {
  const chips = [
    ...files.map((file) => ({
      id: file.id,
      name: file.filename,
      icon: file.width ? <Thumbnail file={file} /> : <FileText />,
      note: bytes(file.size),
      remove: () => onRemove(file),
    })),
    ...uploading.map(({ id, name, share, cancel }) => ({
      id,
      name,
      icon: <Spinner />,
      note: `${Math.round(100 * share)}%`,
      remove: cancel,
    })),
  ];
  if (!chips.length) return null;
  return (
    <ul aria-label="Attachments" className="flex flex-wrap gap-2 px-2 pt-2">
      {chips.map(({ id, name, icon, note, remove }) => (
        <li key={id} className="flex max-w-64 items-center gap-2 rounded-md border bg-side pl-2 text-muted">
          {icon}
          <span className="truncate text-ink">{revealed(name)}</span>
          <span className="shrink-0 text-xs">{note}</span>
          <IconButton label={`Remove ${name}`} icon={X} className="-ml-1" onClick={remove} />
        </li>
      ))}
    </ul>
  );
}

/** A capture or a paste may hold more than was meant, and its name does not tell. */
function Thumbnail({ file: { id, filename } }: { file: Upload }) {
  const [isEnlarged, setEnlarged] = useState(false);
  const { source, download } = addressesOf(id);
  return (
    <>
      <button
        type="button"
        title="Enlarge"
        className="-ml-2 shrink-0 cursor-zoom-in"
        onClick={() => setEnlarged(true)}
      >
        <img src={source} alt={filename} className="h-7 w-11 rounded-l-[5px] object-cover max-md:h-11" />
      </button>
      {isEnlarged && (
        <Lightbox name={filename} source={source} download={download} onClose={() => setEnlarged(false)} />
      )}
    </>
  );
}

export function AttachButton({
  onFiles,
  onError,
}: {
  onFiles: (files: File[]) => void;
  onError: (error: Error) => void;
}) {
  const picker = useRef<HTMLInputElement>(null);
  const pick = () => picker.current?.click();
  const canCapture = !!navigator.mediaDevices?.getDisplayMedia;
  return (
    <>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          onFiles([...(target.files ?? [])]);
          target.value = "";
        }}
      />
      {canCapture ? (
        <Menu trigger={<IconButton label="Attach" icon={Paperclip} />}>
          <MenuItem icon={UploadIcon} onSelect={pick}>
            Choose files
          </MenuItem>
          <MenuItem icon={MonitorUp} onSelect={() => captureScreen().then(onFiles, onError)}>
            Capture the screen
          </MenuItem>
        </Menu>
      ) : (
        <IconButton label="Attach" icon={Paperclip} onClick={pick} />
      )}
    </>
  );
}
