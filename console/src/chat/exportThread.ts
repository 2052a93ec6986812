import { type Request, route } from "../api/http";
import { formatJson } from "../api/json";
import type { History, ServerEvent, Thread } from "../api/types.gen";
import { reduce } from "../thread/reducer";
import { EMPTY_VIEW, type Item } from "../thread/view";

export async function exportThread(api: Request, thread: Thread, format: "md" | "json"): Promise<void> {
  let events: ServerEvent[] = [];
  let before: number | null = null;
  do {
    const page: History = await api("GET", route`/threads/${thread.id}/history`, {
      query: { before, limit: 500 },
    });
    events = [...page.events, ...events];
    before = page.before;
  } while (before !== null);

  const markdown = () =>
    [`# ${thread.title}`, ...reduce(EMPTY_VIEW, events).items.flatMap(markdownOf)].join("\n\n");
  const url = URL.createObjectURL(
    new Blob([format === "md" ? markdown() : formatJson({ thread, events }), "\n"]),
  );
  const name = thread.title.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "") || "thread";
  Object.assign(document.createElement("a"), { href: url, download: `${name}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

function markdownOf(item: Item): string[] {
  switch (item.kind) {
    case "message":
      return [
        `## ${item.role === "user" ? "User" : "Agent"}`,
        item.text,
        ...item.files.map((file) => `Attached: ${file.filename}`),
      ].filter(Boolean);
    case "call": {
      const { name: tool, args, decision, output } = item;
      const approval = decision && { status: decision.status, by: decision.by, reason: decision.reason };
      // Indented, it is a code block that nothing inside can close.
      return [
        "Tool call:",
        formatJson({ tool, args, approval, status: output?.status, result: output?.content }).replace(
          /^/gm,
          "    ",
        ),
      ];
    }
    case "error":
      return [`The run failed: ${item.event.message}`];
    default:
      return [];
  }
}
