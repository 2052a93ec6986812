import { type ReactNode, useMemo } from "react";
import { CopyButton } from "../ui/CopyButton";
import { classes } from "../ui/format";
import { coloured, useColours } from "./colours";

/** Code can scroll, so the keyboard must be able to reach it. */
export function Pre({
  wrap,
  className,
  children,
}: {
  wrap?: boolean;
  className?: string;
  children: ReactNode;
}) {
  return (
    <pre
      tabIndex={0}
      className={classes(
        "code mono overflow-auto leading-5 -outline-offset-2",
        wrap && "wrap-anywhere whitespace-pre-wrap",
        className,
      )}
    >
      {children}
    </pre>
  );
}

export function CodeBlock({
  code,
  language = "",
  isGrowing,
}: {
  code: string;
  language?: string;
  isGrowing?: boolean;
}) {
  const lines = useColours(code, isGrowing ? "" : language);
  const nodes = useMemo(
    () => lines?.flatMap((line, index) => [index ? "\n" : "", ...coloured(line)]),
    [lines],
  );
  return (
    <div className="block-element overflow-hidden rounded-md border bg-side">
      <div className="flex min-h-8 items-center justify-between border-b pr-0.5 pl-3 text-muted text-xs">
        {language.slice(0, 20) || "text"}
        <CopyButton text={code} label="Copy code" />
      </div>
      <Pre className="p-3">
        <code>{nodes ?? code}</code>
      </Pre>
    </div>
  );
}
