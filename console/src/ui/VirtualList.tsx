import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useEffect, useRef } from "react";
import { classes } from "./format";

interface Props<T> {
  items: readonly T[];
  keyOf: (item: T) => string;
  rowHeight: number;
  label: string;
  onNearEnd?: () => unknown;
  className?: string;
  children: (item: T) => ReactNode;
}

/** Renders only the rows in sight, and asks for more as their end comes near. */
export function VirtualList<T>({ items, keyOf, rowHeight, label, onNearEnd, className, children }: Props<T>) {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    getItemKey: (index) => keyOf(items[index] as T),
    estimateSize: () => rowHeight,
    overscan: 12,
    useFlushSync: false,
  });
  const rows = list.getVirtualItems();
  const isNearEnd = (rows.at(-1)?.index ?? -1) >= items.length - 1;
  useEffect(() => {
    if (isNearEnd) onNearEnd?.();
  });
  return (
    <div ref={scroller} className={classes("min-h-0 flex-1 overflow-y-auto", className)}>
      <ul aria-label={label} className="relative" style={{ height: list.getTotalSize() }}>
        {rows.map((row) => (
          <li
            key={row.key}
            ref={list.measureElement}
            data-index={row.index}
            className="absolute inset-x-0"
            style={{ top: row.start }}
          >
            {children(items[row.index] as T)}
          </li>
        ))}
      </ul>
    </div>
  );
}
