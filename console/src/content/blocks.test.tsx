import { renderToStaticMarkup } from "react-dom/server";
import ReactMarkdown from "react-markdown";
import remarkGfm from "remark-gfm";
import { expect, test } from "vitest";
import { blocksOf } from "./blocks";

const PIECES = [
  "Some *text*",
  "# Heading",
  "- item\n\n  its second paragraph",
  "1. one\n\n2. two",
  "> quote",
  "| a |\n|---|\n| 1 |",
  "```py\ncode\n\nmore code\n```",
  "````\n```\n\ninner\n```\n````",
  "~~~\n```\n\ntilde\n~~~",
  "- ```\n  listed\n\n  code\n  ```",
  "    indented\n\n    code",
  "```inline``` code",
  "[name]\n\n[name]: https://example.com",
];

const html = (markdown: string) =>
  renderToStaticMarkup(<ReactMarkdown remarkPlugins={[remarkGfm]}>{markdown}</ReactMarkdown>);

test("blocks render just as the whole text does", () => {
  for (const text of PIECES.flatMap((first) => PIECES.map((second) => `${first}\n\n${second}\n\nThe end`))) {
    expect(blocksOf(text).map(html).join("\n"), text).toBe(html(text));
  }
});

test("a growing list is cut between its items, and keeps their numbers", () => {
  const list = Array.from({ length: 10 }, (_, index) => `${index + 1}. item`).join("\n");
  expect(blocksOf(list, true).map(html).at(-1)).toBe('<ol start="9">\n<li>item</li>\n<li>item</li>\n</ol>');
  expect(blocksOf(list)).toEqual([list]);
});

test("paragraphs and code are blocks of their own", () => {
  expect(blocksOf("one\n\n```\na\n\nb\n```\n\ntwo")).toEqual(["one\n", "```\na\n\nb\n```\n", "two"]);
});
