import { lazy, Suspense, useMemo } from "react";
import { parseJson } from "../api/json";
import type { ToolOutput } from "../api/types.gen";
import { Pre } from "../content/CodeBlock";
import { isBranch, JsonTree } from "../content/JsonTree";
import { Button } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { useKept } from "../ui/hooks";

const Ansi = lazy(() => import("../content/Ansi"));

export function ToolResult({ id, output }: { id: string; output: ToolOutput }) {
  const [isRaw, setRaw] = useKept(`raw-${id}`, false);
  const { content } = output;
  const structure = useMemo(() => structureOf(content), [content]);
  return (
    <div>
      <div className="flex min-h-7 items-center">
        <span className="caption flex-1">
          {output.truncated ? "Result, shortened for the model" : "Result"}
        </span>
        {structure && (
          <Button look="quiet" small className="text-xs" onClick={() => setRaw(!isRaw)}>
            {isRaw ? "Show tree" : "Show raw"}
          </Button>
        )}
        <CopyButton text={content} label="Copy result" />
      </div>
      {structure && !isRaw ? (
        <div className="rounded-md border bg-side px-3 py-1.5">
          <JsonTree value={structure} />
        </div>
      ) : (
        <Pre wrap className="max-h-80 rounded-md border bg-side px-3 py-2">
          <Suspense fallback={content}>
            {content.includes("\u001b") ? <Ansi text={content} /> : content || "(empty)"}
          </Suspense>
        </Pre>
      )}
    </div>
  );
}

function structureOf(content: string): object | null {
  try {
    const value = parseJson(content);
    return isBranch(value) ? value : null;
  } catch {
    return null;
  }
}
