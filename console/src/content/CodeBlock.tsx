import { type ReactNode, useEffect, useState } from "react";
import { CopyButton } from "../ui/CopyButton";
import { classes } from "../ui/format";

const MAX_HIGHLIGHTED_LINES = 2000;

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
  const coloured = useHighlight(code, isGrowing ? "" : language.toLowerCase());
  return (
    <div className="block-element overflow-hidden rounded-md border bg-side">
      <div className="flex min-h-8 items-center justify-between border-b pr-0.5 pl-3 text-muted text-xs">
        {language.slice(0, 20) || "text"}
        <CopyButton text={code} label="Copy code" />
      </div>
      <Pre className="p-3">
        <code>{coloured ?? code}</code>
      </Pre>
    </div>
  );
}

function useHighlight(code: string, language: string): ReactNode {
  const [done, setDone] = useState<{ code: string; nodes: ReactNode }>();
  useEffect(() => {
    if (!language || code.split("\n").length > MAX_HIGHLIGHTED_LINES) return;
    let isWanted = true;
    async function colour() {
      const lines = await (await import("./highlight")).highlight(code, language);
      const nodes = lines?.flatMap((line, index) => [
        index ? "\n" : "",
        ...line.map(({ offset, color, content }) => (
          <span key={offset} style={{ color }}>
            {content}
          </span>
        )),
      ]);
      if (isWanted) setDone({ code, nodes });
    }
    // Plain code is still code.
    colour().catch(() => {});
    return () => {
      isWanted = false;
    };
  }, [code, language]);
  return done?.code === code ? done.nodes : undefined;
}
