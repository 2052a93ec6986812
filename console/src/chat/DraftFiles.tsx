import { FileText, Image, MonitorUp, Paperclip, Upload as UploadIcon, X } from "lucide-react";
import { useRef } from "react";
import type { Upload } from "../api/types.gen";
import { revealed } from "../content/Revealed";
import { IconButton, Spinner } from "../ui/Button";
import { bytes } from "../ui/format";
import { Menu, MenuItem } from "../ui/Menu";
import type { Uploading } from "./useDraft";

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
      icon: file.width ? <Image /> : <FileText />,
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

export function AttachButton({ onFiles }: { onFiles: (files: File[]) => void }) {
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
          <MenuItem icon={MonitorUp} onSelect={() => captureScreen().then(onFiles)}>
            Capture the screen
          </MenuItem>
        </Menu>
      ) : (
        <IconButton label="Attach" icon={Paperclip} onClick={pick} />
      )}
    </>
  );
}

/** Empty if the person thinks better of it. */
async function captureScreen(): Promise<File[]> {
  const stream = await navigator.mediaDevices.getDisplayMedia({ video: true }).catch(() => null);
  if (!stream) return [];
  try {
    const video = Object.assign(document.createElement("video"), { srcObject: stream, muted: true });
    await video.play();
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    canvas.getContext("2d")?.drawImage(video, 0, 0);
    return [new File([await canvas.convertToBlob()], "screen.png")];
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}
