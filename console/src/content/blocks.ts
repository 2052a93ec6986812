const FENCE = /^(\s*(?:(?:[-*+]|\d+[.)])\s+)?)(`{3,}(?=[^`]*$)|~{3,})(.*)$/;
const CONTINUES = /^(\s|([-*+]|\d+[.)])(\s|$)|\d+$)/;
const LIST_ITEM = /^([-*+]|\d+[.)]) +\S/;
const LINES_PER_PART = 8;
const DEFINITION = /^ {0,3}\[[^\]\n]+\]:/m;
/** Some Markdown takes time by the square of its length, and would freeze the page. */
export const MAX_PARSED_CHARS = 20_000;

/**
 * Cuts Markdown where a cut changes nothing, so that a growing text is parsed again only in its last block.
 * While it grows, a long list is cut into several too, which look the same.
 */
export function blocksOf(markdown: string, isGrowing = false): string[] {
  // A reference or a footnote reaches from one block into another.
  if (DEFINITION.test(markdown)) return [markdown];
  const blocks: string[][] = [[]];
  let fence: { marks: string; indent: number } | null = null;
  let afterBlank = false;
  for (const line of markdown.split(/\r?\n/)) {
    const startsPart = isGrowing && (blocks.at(-1)?.length ?? 0) >= LINES_PER_PART && LIST_ITEM.test(line);
    if (!fence && (startsPart || (afterBlank && line && !CONTINUES.test(line)))) blocks.push([]);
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
  // A table cannot be cut, so a long one grows by whole rows.
  const last = blocks.at(-1) ?? [];
  if (isGrowing && !fence && last.length > LINES_PER_PART && last.at(-1)?.startsWith("|"))
    last[last.length - 1] = "";
  return blocks.map((lines) => lines.join("\n"));
}
