import {
  type FocusEvent,
  type KeyboardEvent,
  type RefObject,
  useCallback,
  useEffect,
  useRef,
  useState,
} from "react";

const STEADY_MS = 500;
const LOOK_EVERY_MS = 50;

/**
 * Whether a control has stood still, showing the same thing, for long enough that a click or a key on it was
 * meant for it. `isSteady` looks once more, as the control may have moved since the last render.
 */
export function useSteadiness(control: RefObject<HTMLElement | null>, content: string) {
  const last = useRef({ place: "", since: 0 });
  const [wasSteady, setWasSteady] = useState(false);

  const isSteady = useCallback(() => {
    const box = control.current?.getBoundingClientRect();
    const isCovered = document.hidden || document.querySelector("[role=dialog]") !== null;
    const place = `${content} ${isCovered} ${Math.round(box?.top ?? 0)} ${Math.round(box?.left ?? 0)}`;
    if (place !== last.current.place) last.current = { place, since: performance.now() };
    const answer = performance.now() - last.current.since >= STEADY_MS;
    setWasSteady(answer);
    return answer;
  }, [control, content]);

  useEffect(() => {
    isSteady();
    const timer = setInterval(isSteady, LOOK_EVERY_MS);
    return () => clearInterval(timer);
  }, [isSteady]);
  return { wasSteady, isSteady };
}

/** Deciding hands the focus to the next card, which a second press of the key was not meant for. */
export function useMeantKeys() {
  const enteredAt = useRef(0);
  return {
    onFocus(event: FocusEvent) {
      if (!event.currentTarget.contains(event.relatedTarget)) enteredAt.current = event.timeStamp;
    },
    isMeant: (event: KeyboardEvent) => !event.repeat && event.timeStamp - enteredAt.current >= STEADY_MS,
  };
}
