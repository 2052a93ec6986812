import { X } from "lucide-react";
import { Dialog } from "radix-ui";
import { type ReactNode, useState } from "react";
import { IconButton } from "./Button";
import { classes } from "./format";

const PLACES = {
  centre: "overlay inset-x-3 top-[14%] mx-auto max-h-[76%] max-w-lg",
  wide: "overlay inset-x-3 top-[6%] mx-auto max-h-[88%] max-w-4xl",
  left: "inset-y-0 left-0 z-50 w-[min(300px,85%)] border-r bg-side shadow-overlay",
  right: "inset-y-0 right-0 z-50 w-full border-l bg-page shadow-overlay md:w-[560px]",
};

interface Props {
  title: string;
  onClose: () => void;
  place?: keyof typeof PLACES;
  /** The content draws its own top. */
  bare?: boolean;
  children: ReactNode;
}

/** Open for as long as it is mounted. The focus then returns to where it was. */
export function Modal({ title, onClose, place = "centre", bare, children }: Props) {
  const [opener] = useState(findOpener);
  function returnFocus(event: Event) {
    event.preventDefault();
    const isLost = document.activeElement === document.body;
    if (isLost && opener instanceof HTMLElement) opener.focus();
  }
  return (
    <Dialog.Root open onOpenChange={onClose}>
      <Dialog.Portal>
        <Dialog.Overlay className="fixed inset-0 z-50 bg-[rgb(0_0_0/0.35)]" />
        <Dialog.Content
          aria-describedby={undefined}
          onCloseAutoFocus={returnFocus}
          className={classes("fixed flex flex-col", PLACES[place])}
        >
          <div className={bare ? "sr-only" : "flex h-11 shrink-0 items-center gap-2 border-b pr-2 pl-4"}>
            <Dialog.Title className="min-w-0 flex-1 truncate font-semibold text-base">{title}</Dialog.Title>
            {!bare && <IconButton label="Close" icon={X} onClick={onClose} />}
          </div>
          {children}
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}

/** A menu's item is gone by the time that its dialog closes, so the menu's button stands in. */
function findOpener(): Element | null {
  const button = document.activeElement?.closest("[role=menu]")?.getAttribute("aria-labelledby");
  return button ? document.getElementById(button) : document.activeElement;
}
