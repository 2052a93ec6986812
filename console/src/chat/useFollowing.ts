import { type RefObject, useLayoutEffect, useState } from "react";
import { WAITING } from "../approval/focus";

export const AT_END_PX = 48;
const CARD_MARGIN_PX = 8;

/** Whether the reader is at the end. If so they stay there, whatever grows or shrinks. */
export function useFollowing(scroller: RefObject<HTMLElement | null>): boolean {
  const [isAtEnd, setAtEnd] = useState(true);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return;
    const seenCards = new WeakSet<Element>();
    let follows = true;
    let lastTop = 0;

    function stayAtEnd(element: HTMLElement) {
      if (follows) element.scrollTop = element.scrollHeight;
      // Nobody should find an Approve button before them without the top of its card.
      const card = element.querySelector(WAITING);
      if (follows && card && !seenCards.has(card)) {
        const hidden =
          element.getBoundingClientRect().top + CARD_MARGIN_PX - card.getBoundingClientRect().top;
        if (hidden > 0) {
          seenCards.add(card);
          element.scrollTop -= hidden;
          follows = false;
        }
      }
      lastTop = element.scrollTop;
    }

    const onScroll = () => {
      const isNearEnd = element.scrollHeight - element.scrollTop - element.clientHeight <= AT_END_PX;
      // Only going up lets go. Content that grew since the last scroll is no reason to.
      follows = isNearEnd || (follows && element.scrollTop >= lastTop);
      lastTop = element.scrollTop;
      setAtEnd(follows);
    };
    const sizes = new ResizeObserver(() => stayAtEnd(element));
    sizes.observe(element);
    sizes.observe(element.firstElementChild);
    element.addEventListener("scroll", onScroll, { passive: true });
    stayAtEnd(element);
    return () => {
      sizes.disconnect();
      element.removeEventListener("scroll", onScroll);
    };
  }, [scroller]);
  return isAtEnd;
}
