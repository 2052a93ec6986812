/** Syntax colours. Code is plain until they have loaded, and stays so if it is long or they fail to. */

import { useEffect, useState } from "react";
import type { ThemedToken } from "shiki/core";

const MAX_LINES = 2000;
const MAX_CHARS = 200_000;

/** The tokens of each line. */
export function useColours(code: string, language: string): ThemedToken[][] | undefined {
  const [done, setDone] = useState<{ code: string; lines: ThemedToken[][] | null }>();
  useEffect(() => {
    if (!(code && language) || code.length > MAX_CHARS || code.split("\n").length > MAX_LINES) return;
    let isWanted = true;
    import("./highlight")
      .then(({ highlight }) => highlight(code, language.toLowerCase()))
      .then((lines) => isWanted && setDone({ code, lines }))
      .catch(() => {});
    return () => {
      isWanted = false;
    };
  }, [code, language]);
  return (done?.code === code && done.lines) || undefined;
}

export function coloured(line: ThemedToken[]) {
  return line.map(({ offset, color, content }) => (
    <span key={offset} style={{ color }}>
      {content}
    </span>
  ));
}
