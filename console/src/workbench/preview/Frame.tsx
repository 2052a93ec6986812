import { useRef } from "react";
import { useSize } from "../../ui/hooks";

interface Props {
  title: string;
  address: string;
  hasOwnOrigin: boolean;
  /** A page that is wider than the panel is scaled down. */
  width?: number;
}

export function Frame({ title, address, hasOwnOrigin, width }: Props) {
  const stage = useRef<HTMLDivElement>(null);
  const room = useSize(stage).width;
  const scale = width && room ? Math.min(room / width, 1) : 1;
  const keepsOrigin = hasOwnOrigin && new URL(address, location.href).origin !== location.origin;
  return (
    <div ref={stage} className="relative min-h-0 flex-1 overflow-clip bg-side">
      <iframe
        title={title}
        src={address}
        sandbox={`allow-scripts allow-forms${keepsOrigin ? " allow-same-origin" : ""}`}
        referrerPolicy="no-referrer"
        className="absolute top-0 left-1/2 max-w-none origin-top -translate-x-1/2 bg-[white] ring-1 ring-edge [color-scheme:light]"
        style={{ width: width ?? "100%", height: `${100 / scale}%`, scale }}
      />
    </div>
  );
}
