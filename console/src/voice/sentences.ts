/** What of a Markdown message is read aloud. */

import { Children, isValidElement, type ReactNode } from "react";
import ReactMarkdown from "react-markdown";
import remarkGfm from "remark-gfm";
import { blocksOf, MAX_PARSED_CHARS } from "../content/blocks";

const PIECE = /\S.{0,599}(?=\s|$)|\S{1,600}/gu;
const UNSPOKEN = ["pre", "img", "input", "sup", "section"];
const ENDS_A_LINE = /^(p|li|h[1-6]|tr|ul|ol|br)$/;
const CITATION = / ?\[(\^[^\]\s]{1,100}|\d{1,3}(, ?\d{1,3})*)\](?<![\p{L}_]\[\d+\])/gu;
const URL_AFTER_HOST = /https?:\/\/([^\s/?#]+)(\S*[^\s.,;:!?)])?/g;
/** A sentence would have a hole without a name such as `main.py`. Anything more is code. */
const NAME = /^[\p{L}\p{N}_.\- ]{1,40}$/u;

export function sentencesOf(markdown: string): string[] {
  const segmenter = new Intl.Segmenter(undefined, { granularity: "sentence" });
  return blocksOf(markdown)
    .flatMap((block) => spokenIn(block).split("\n"))
    .map((line) => line.replace(CITATION, "").replace(URL_AFTER_HOST, "$1").replace(/\s+/g, " "))
    .flatMap((line) => [...segmenter.segment(line)].flatMap(({ segment }) => segment.match(PIECE) ?? []))
    .map((sentence) => sentence.replace(/^[, ]+|[, ]+$/g, ""))
    .filter((sentence) => /[\p{L}\p{N}]/u.test(sentence));
}

function spokenIn(block: string): string {
  if (block.length > MAX_PARSED_CHARS) return block.replace(/(```|~~~)[\s\S]*?(\1|$)/g, "\n");
  return textOf(ReactMarkdown({ children: block, remarkPlugins: [remarkGfm] }));
}

function textOf(node: ReactNode): string {
  if (typeof node === "string") return node.replaceAll("\n", " ");
  if (!isValidElement<{ children?: ReactNode }>(node)) return "";
  const tag = String(node.type);
  if (UNSPOKEN.includes(tag)) return "";
  const text = Children.toArray(node.props.children).map(textOf).join("");
  if (tag === "code") return NAME.test(text) ? text : "";
  if (tag === "td" || tag === "th") return `${text}, `;
  return ENDS_A_LINE.test(tag) ? `\n${text}\n` : text;
}
