import { hasTouchKeyboard } from "../ui/hooks";
import { focusNext } from "../ui/keyboard";

export const WAITING = "[data-waiting]";

/** After a decision the focus goes to the next thing that waits, or else to where one goes on working. */
export function moveFocusOn(decided: HTMLElement | null): void {
  decided?.removeAttribute("data-waiting");
  const isStillHere = document.activeElement === document.body || decided?.contains(document.activeElement);
  if (!isStillHere || focusNext(WAITING)) return;
  const composer = hasTouchKeyboard() ? null : document.getElementById("composer");
  (composer ?? document.querySelector("main"))?.focus();
}
