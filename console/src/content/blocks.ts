const FENCE = /^(\s*(?:(?:[-*+]|\d+[.)])\s+)?)(`{3,}(?=[^`]*$)|~{3,})(.*)$/;
const CONTINUES = /^(\s|([-*+]|\d+[.)])(\s|$)|\d+$)/;
const DEFINITION = /^ {0,3}\[[^\]\n]+\]:/m;

/** Cuts Markdown where a cut changes nothing, so that a growing text is parsed again only in its last block. */
export function blocksOf(markdown: string): string[] {
  // A reference or a footnote reaches from one block into another.
  if (DEFINITION.test(markdown)) return [markdown];
  const blocks: string[][] = [[]];
  let fence: { marks: string; indent: number } | null = null;
  let afterBlank = false;
  for (const line of markdown.split(/\r?\n/)) {
    if (afterBlank && !fence && line && !CONTINUES.test(line)) blocks.push([]);
    blocks.at(-1)?.push(line);
    const [, before = "", marks, rest] = FENCE.exec(line) ?? [];
    if (marks && !fence) fence = { marks, indent: before.length };
    else if (
      fence &&
      marks?.startsWith(fence.marks) &&
      !`${before}${rest}`.trim() &&
      before.length < fence.indent + 4
    )
      fence = null;
    afterBlank = !line.trim();
  }
  return blocks.map((lines) => lines.join("\n"));
}
