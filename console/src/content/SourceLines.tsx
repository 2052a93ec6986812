import { useMemo } from "react";
import { classes } from "../ui/format";
import { coloured, useColours } from "./colours";
import { revealed } from "./Revealed";
import { LineNumber, LineText, ScrollingLines } from "./ScrollingLines";

interface Props {
  path: string;
  text: string;
  firstLine?: number;
  /** Marked, and brought into sight whenever this object changes. */
  target?: { line?: number };
  className?: string;
}

export function linesOf(text: string): string[] {
  return text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : [];
}

/** A file's text, numbered and coloured by its name. */
export function SourceLines({ path, text, firstLine = 1, target, className }: Props) {
  const lines = useMemo(() => linesOf(text), [text]);
  const colours = useColours(
    useMemo(() => lines.join("\n"), [lines]),
    path.split(/[./]/).at(-1) ?? "",
  );
  const wanted = useMemo(
    () => (target?.line ? { index: target.line - firstLine } : undefined),
    [target, firstLine],
  );
  const digits = String(firstLine + lines.length - 1).length;
  return (
    <ScrollingLines
      label={`Text of ${revealed(path)}`}
      count={lines.length}
      wanted={wanted}
      className={className}
    >
      {(index) => (
        <div
          aria-current={index === wanted?.index ? "location" : undefined}
          className={classes("flex", index === wanted?.index && "bg-accent-soft forced-colors:outline")}
        >
          <LineNumber number={firstLine + index} digits={digits} />
          <LineText text={lines[index] ?? ""}>{colours?.[index] && coloured(colours[index])}</LineText>
        </div>
      )}
    </ScrollingLines>
  );
}
