import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { LastingEffect, LeftOutFile, RewindFile, RewindPreview } from "../api/types.gen";
import { Revealed, revealed } from "../content/Revealed";
import { Badge, type Tone } from "../ui/Badge";
import { Disclosure } from "../ui/Disclosure";
import { count } from "../ui/format";
import { DiffToCheckpoint, FileList, FileRow } from "./FileList";

const OPEN_UP_TO = 3;
const ACTIONS: Record<RewindFile["action"], [Tone, string]> = {
  restore: ["neutral", "Restore"],
  recreate: ["green", "Bring back"],
  delete: ["red", "Delete"],
};
const REACHES: Record<LastingEffect["reach"], string> = {
  mcp: "Outside call",
  network: "Network",
  unsandboxed: "Not sandboxed",
  schedule: "Schedule",
  memory: "Profile note",
  browser: "Browser",
  image: "Image provider",
  process: "Process ended",
};
/** These stand for the server of a tool that has none. */
const OWN_TOOLS = new Map([
  ["http", "HTTP request"],
  ["python", "Python function"],
]);
const OMISSIONS: Record<LeftOutFile["reason"], string> = {
  ignored: "ignored",
  too_large: "over 10 MiB",
  over_limit: "past the limit",
  special: "not a regular file",
  unreadable: "unreadable",
};

interface FilesProps {
  threadId: string;
  checkpointId: string;
  files: RewindFile[];
  ticked: string[];
  onTick: (paths: string[]) => void;
}

export function Files({ threadId, checkpointId, files, ticked, onTick }: FilesProps) {
  const [own, conflicts] = [files.filter((file) => !file.conflict), files.filter((file) => file.conflict)];
  const isAllTicked = ticked.length === conflicts.length;
  const row = ({ path, kind, action, conflict }: RewindFile) => (
    <FileRow
      key={path}
      path={kind === "directory" ? `${path}/` : path}
      startsOpen={files.length <= OPEN_UP_TO && kind !== "directory"}
      before={
        conflict && (
          <label className="flex h-8 w-9 shrink-0 items-center justify-end pr-1 max-md:size-11 max-md:justify-center">
            <input
              type="checkbox"
              aria-label={`Overwrite ${revealed(path)}`}
              checked={ticked.includes(path)}
              onChange={(event) =>
                onTick(event.target.checked ? [...ticked, path] : ticked.filter((one) => one !== path))
              }
            />
          </label>
        )
      }
      after={
        conflict && !ticked.includes(path) ? (
          <Badge tone="amber">Stays</Badge>
        ) : (
          <Badge tone={ACTIONS[action][0]}>{ACTIONS[action][1]}</Badge>
        )
      }
    >
      {conflict === "uncertain" && (
        <p className="text-muted">
          It changed while a background process or another thread's command was running.
        </p>
      )}
      {kind === "directory" ? (
        <p className="text-muted">This is a folder.</p>
      ) : (
        <DiffToCheckpoint threadId={threadId} checkpointId={checkpointId} path={path} reverse />
      )}
    </FileRow>
  );
  if (!files.length) return <p className="text-muted">No file changes.</p>;
  return (
    <>
      {conflicts.length > 0 && (
        <Section title={count(conflicts.length, "conflict")} warns>
          <p className="text-muted">
            These may hold somebody else's changes. They stay as they are unless you tick them.{" "}
            {conflicts.length > 1 && (
              <button
                type="button"
                className="link"
                onClick={() => onTick(isAllTicked ? [] : conflicts.map((file) => file.path))}
              >
                {isAllTicked ? "Tick none" : "Tick all"}
              </button>
            )}
          </p>
          <FileList label="Conflicts" files={conflicts} row={row} />
        </Section>
      )}
      {own.length > 0 && (
        <Section title={`${count(own.length, "file")} to put back`}>
          <FileList label="Files to put back" files={own} row={row} />
        </Section>
      )}
    </>
  );
}

function lineOf({ callId, reach, server, tool, target, status }: LastingEffect) {
  const own = reach === "mcp" ? OWN_TOOLS.get(server) : undefined;
  const name = reach === "mcp" && !own ? `${tool} on ${server}` : tool;
  return {
    key: callId,
    text:
      (reach !== "mcp" && tool === "execute_command" && target) || [name, target].filter(Boolean).join(": "),
    note: status === "outcome_unknown" ? "Outcome unknown" : (own ?? REACHES[reach]),
  };
}

export function Lasting({ preview, withFiles }: { preview: RewindPreview; withFiles: boolean }) {
  const { irreversible, irreversibleCount } = preview;
  const lines = [
    ...irreversible.map(lineOf),
    ...(withFiles ? preview.unrestorable : []).map((path) => ({ key: path, text: path, note: "Not saved" })),
  ];
  if (!lines.length) return null;
  return (
    <Section title="Cannot be undone" warns>
      <FileList
        label="Cannot be undone"
        files={lines}
        row={({ key, ...line }) => <Line key={key} {...line} />}
      />
      <More hidden={irreversibleCount - irreversible.length} noun="earlier call" />
    </Section>
  );
}

export function LeftOut({ preview: { leftOut, leftOutCount } }: { preview: RewindPreview }) {
  if (!leftOutCount) return null;
  const summary = (
    <span className="text-muted">{count(leftOutCount, "path")} that checkpoints leave alone</span>
  );
  return (
    <div className="-mx-1.5">
      <Disclosure id="left-out-of-checkpoint" summary={summary}>
        <div className="space-y-2 p-1.5">
          <FileList
            label="Left out"
            files={leftOut}
            row={({ path, reason }) => <Line key={path} text={path} note={OMISSIONS[reason]} />}
          />
          <More hidden={leftOutCount - leftOut.length} noun="other path" />
        </div>
      </Disclosure>
    </div>
  );
}

function Section({ title, warns, children }: { title: string; warns?: boolean; children: ReactNode }) {
  return (
    <section className="space-y-1.5">
      <h3 className="flex items-center gap-1.5 font-medium">
        {warns && <TriangleAlert className="text-amber" />}
        {title}
      </h3>
      {children}
    </section>
  );
}

function Line({ text, note }: { text: string; note: string }) {
  return (
    <li className="flex min-h-8 items-center gap-2 px-2.5 py-1">
      <span className="mono wrap-anywhere min-w-0 flex-1">
        <Revealed text={text} />
      </span>
      <Badge>{note}</Badge>
    </li>
  );
}

function More({ hidden, noun }: { hidden: number; noun: string }) {
  return hidden > 0 && <p className="text-muted">And {count(hidden, noun)}.</p>;
}
