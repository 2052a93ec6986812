import { useEffect, useEffectEvent } from "react";
import { readPreference } from "./preferences";

export const MOD = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

type Keystroke = Pick<KeyboardEvent, "key" | "metaKey" | "ctrlKey" | "altKey" | "target">;

export function hasMod(event: Keystroke): boolean {
  return event.metaKey || event.ctrlKey;
}

/** The key, if it may act as a shortcut by itself. */
export function singleKey(event: Keystroke): string | null {
  const isTyping =
    event.target instanceof Element &&
    event.target.closest("textarea, select, input:not([type=checkbox], [type=radio]), [role=menu]");
  return isTyping || hasMod(event) || event.altKey || !readPreference("singleKeys") ? null : event.key;
}

export function useKeys(handler: (event: KeyboardEvent) => void): void {
  const onKey = useEffectEvent(handler);
  useEffect(() => {
    const listener = (event: KeyboardEvent) => event.defaultPrevented || event.isComposing || onKey(event);
    window.addEventListener("keydown", listener);
    return () => window.removeEventListener("keydown", listener);
  }, []);
}

/** Moves the focus among the elements that match, round and round. False if there are none. */
export function focusNext(selector: string, step = 1): boolean {
  const all = [...document.querySelectorAll<HTMLElement>(selector)].filter((one) => one.offsetParent);
  const current = all.findIndex((one) => one.contains(document.activeElement));
  const next = all.at((current < 0 && step < 0 ? -1 : current + step) % all.length);
  next?.focus();
  return next !== undefined;
}
