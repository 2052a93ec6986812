import { Popover } from "radix-ui";
import type { ReactNode } from "react";
import { classes } from "./format";

interface Props {
  label: string;
  align: "start" | "end";
  className: string;
  children: ReactNode;
}

/** What a control of the composer opens, above itself. */
export function PopoverPanel({ label, align, className, children }: Props) {
  return (
    <Popover.Portal>
      <Popover.Content
        aria-label={label}
        side="top"
        align={align}
        sideOffset={6}
        collisionPadding={8}
        className={classes("overlay max-w-[calc(100vw-16px)]", className)}
      >
        {children}
      </Popover.Content>
    </Popover.Portal>
  );
}
