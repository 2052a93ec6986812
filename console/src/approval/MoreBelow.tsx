import { ArrowDown } from "lucide-react";
import { type RefObject, useEffect, useState } from "react";

/** On a phone the card's buttons stick to the bottom, where they can hide that the arguments go on. */
export function MoreBelow({ bar }: { bar: RefObject<HTMLElement | null> }) {
  const [isCutOff, setCutOff] = useState(false);
  useEffect(() => {
    const buttons = bar.current;
    const args = buttons?.closest("section")?.querySelector("[data-arguments]");
    if (!(buttons && args)) return;
    const look = () => setCutOff(args.getBoundingClientRect().bottom > buttons.getBoundingClientRect().top);
    const sizes = new ResizeObserver(look);
    for (const one of [args, document.body]) sizes.observe(one);
    window.addEventListener("scroll", look, { capture: true, passive: true });
    return () => {
      sizes.disconnect();
      window.removeEventListener("scroll", look, { capture: true });
    };
  }, [bar]);
  if (!isCutOff) return null;
  return (
    <p className="absolute inset-x-0 bottom-full flex items-center justify-center gap-1.5 border-y bg-amber-soft py-1 font-medium text-amber text-xs">
      <ArrowDown />
      The arguments go on below
    </p>
  );
}
