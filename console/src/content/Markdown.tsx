/** A model's text. Tags show as text, and nothing in it makes the browser fetch anything. */

import { Square, SquareCheck } from "lucide-react";
import { type ComponentProps, createContext, memo, type ReactNode, use } from "react";
import ReactMarkdown, { type Components, type ExtraProps, type Options } from "react-markdown";
import remarkGfm from "remark-gfm";
import remend from "remend";
import { blocksOf, MAX_PARSED_CHARS } from "./blocks";
import { CodeBlock } from "./CodeBlock";
import { ImagePlaceholder } from "./ImagePlaceholder";

const SAFE_PROTOCOLS = ["http:", "https:", "mailto:"];
const IsGrowingContext = createContext(false);

/** The host comes from the parsed address, so a lookalike shows as punycode. */
export function Link({ href = "", children }: { href?: string; children?: ReactNode }) {
  const url = URL.canParse(href) ? new URL(href) : null;
  if (!url || !SAFE_PROTOCOLS.includes(url.protocol)) return <span>{children}</span>;
  const destination = url.host || url.pathname;
  const isSpeltOut =
    typeof children === "string" && !url.username && [url.href, url.origin, destination].includes(children);
  return (
    <a href={url.href} title={url.href} target="_blank" rel="noopener noreferrer" className="link">
      {children}
      {!isSpeltOut && <bdi className="ml-1 inline-block text-muted text-xs">({destination})</bdi>}
    </a>
  );
}

function Fence({ node }: ExtraProps) {
  const code = node?.children.find((child) => child.type === "element");
  const text = code?.children.map((child) => (child.type === "text" ? child.value : "")).join("") ?? "";
  const language = /language-(\S+)/.exec(String(code?.properties.className ?? ""))?.[1];
  return <CodeBlock code={text.replace(/\n$/, "")} language={language} isGrowing={use(IsGrowingContext)} />;
}

const COMPONENTS: Components = {
  a: Link,
  img: ImagePlaceholder,
  pre: Fence,
  input: ({ checked }: ComponentProps<"input">) =>
    checked ? (
      <SquareCheck role="img" aria-hidden={false} aria-label="Done" className="inline" />
    ) : (
      <Square role="img" aria-hidden={false} aria-label="To do" className="inline" />
    ),
  table: ({ children }: ComponentProps<"table">) => (
    <div tabIndex={0} className="block-element overflow-x-auto">
      <table>{children}</table>
    </div>
  ),
};

export const PLAIN = { components: COMPONENTS, remarkPlugins: [remarkGfm] };
/** What loads on demand, as citations do, adds its syntax here. */
export const DialectContext = createContext<Options>(PLAIN);

/** No plugin reads HTML, so a tag stays text. Addresses go to `Link` and the placeholder as they were written. */
const Block = memo(function Block({ text, isGrowing }: { text: string; isGrowing: boolean }) {
  return (
    <IsGrowingContext value={isGrowing}>
      <ReactMarkdown {...use(DialectContext)} urlTransform={String}>
        {isGrowing ? remend(text) : text}
      </ReactMarkdown>
    </IsGrowingContext>
  );
});

export const Markdown = memo(function Markdown({
  text,
  state,
}: {
  text: string;
  state: "streaming" | "partial" | "whole";
}) {
  const blocks = blocksOf(text, state === "streaming");
  return (
    <div className="prose">
      {blocks.map((block, index) =>
        block.length > MAX_PARSED_CHARS && !block.startsWith("```") ? (
          <p key={index} className="whitespace-pre-wrap">
            {block}
          </p>
        ) : (
          <Block key={index} text={block} isGrowing={state !== "whole" && index === blocks.length - 1} />
        ),
      )}
    </div>
  );
});
