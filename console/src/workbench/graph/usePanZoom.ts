import { type KeyboardEvent, type PointerEvent, useEffect, useEffectEvent, useRef, useState } from "react";
import { useSize } from "../../ui/hooks";

const [MIN_SCALE, MAX_SCALE] = [0.02, 2];
/** Smaller than this is not readable, so until somebody asks for that, the end of the drawing shows. */
const READABLE_SCALE = 0.8;
const ZOOM_STEP = 1.25;
const KEY_STEP_PX = 60;
const DRAG_FROM_PX = 4;

interface Size {
  width: number;
  height: number;
}
interface Camera {
  x: number;
  y: number;
  scale: number;
}

export function usePanZoom(drawing: Size) {
  const frame = useRef<HTMLDivElement>(null);
  const room = useSize(frame);
  const [chosen, setChosen] = useState<Camera | "fit" | "end">("end");
  const drag = useRef<{ x: number; y: number; from: Camera }>(undefined);

  const fitting = Math.max(
    Math.min(room.width / drawing.width, room.height / drawing.height, 1) || 1,
    MIN_SCALE,
  );
  const scale = chosen === "end" ? Math.max(fitting, READABLE_SCALE) : fitting;
  const camera =
    typeof chosen === "object" ? chosen : { x: Math.min(room.width - drawing.width * scale, 0), y: 0, scale };

  const pan = (x: number, y: number, from = camera) => setChosen({ ...from, x: from.x + x, y: from.y + y });
  function zoom(
    factor: number,
    x = room.width / 2,
    y = Math.min(room.height, drawing.height * camera.scale) / 2,
  ) {
    const next = Math.min(Math.max(camera.scale * factor, MIN_SCALE), MAX_SCALE);
    const ratio = next / camera.scale;
    setChosen({ x: x - (x - camera.x) * ratio, y: y - (y - camera.y) * ratio, scale: next });
  }
  const controls = {
    zoomIn: () => zoom(ZOOM_STEP),
    zoomOut: () => zoom(1 / ZOOM_STEP),
    fit: () => setChosen("fit"),
  };

  const onWheel = useEffectEvent((event: WheelEvent) => {
    event.preventDefault();
    const box = (event.currentTarget as Element).getBoundingClientRect();
    if (event.ctrlKey || event.metaKey)
      zoom(2 ** (-event.deltaY / 300), event.clientX - box.left, event.clientY - box.top);
    else pan(-event.deltaX, -event.deltaY);
  });
  useEffect(() => {
    const element = frame.current as HTMLElement;
    // React's own listener is passive, and could not keep the page from zooming.
    const listener = (event: WheelEvent) => onWheel(event);
    element.addEventListener("wheel", listener, { passive: false });
    return () => element.removeEventListener("wheel", listener);
  }, []);

  const handlers = {
    onPointerDown({ clientX: x, clientY: y }: PointerEvent) {
      drag.current = { x, y, from: camera };
    },
    onPointerMove(event: PointerEvent) {
      if (!(drag.current && event.buttons)) return;
      const [x, y] = [event.clientX - drag.current.x, event.clientY - drag.current.y];
      // Capturing takes the click from the node under the pointer, so it waits until this is a drag.
      if (Math.hypot(x, y) > DRAG_FROM_PX) event.currentTarget.setPointerCapture(event.pointerId);
      if (event.currentTarget.hasPointerCapture(event.pointerId)) pan(x, y, drag.current.from);
    },
    onPointerUp() {
      drag.current = undefined;
    },
    onKeyDown(event: KeyboardEvent) {
      const action = {
        ArrowLeft: () => pan(KEY_STEP_PX, 0),
        ArrowRight: () => pan(-KEY_STEP_PX, 0),
        ArrowUp: () => pan(0, KEY_STEP_PX),
        ArrowDown: () => pan(0, -KEY_STEP_PX),
        "+": controls.zoomIn,
        "-": controls.zoomOut,
        "0": controls.fit,
      }[event.key];
      if (!action || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      action();
    },
  };
  return { frame, camera, handlers, ...controls };
}
