import type { CommandPreview, CommandResult, Process, ProcessOutput } from "../../../api/types.gen";
import { onDemand } from "../../../ui/onDemand";
import { at, type Feature, heldCall, live, page, RUN, result, stored, THREAD } from "../script";

const TerminalTab = onDemand(
  async () => (await import("../../../workbench/terminal/TerminalTab")).TerminalTab,
);

const [ID, TOOL] = ["call_command", "execute_command"];
const command = "make reports";
const printed = "Writing march.csv\nWriting april.csv\n";
const common = { toolCallId: ID, command, background: false, sandboxed: true, endedBy: null };

const preview: CommandPreview = {
  kind: "command",
  command,
  cwd: ".",
  timeoutSeconds: 120,
  network: false,
  background: false,
  sandboxed: true,
};
const { called, held, readings } = heldCall(ID, TOOL, { command }, { resource: command, preview });
const running = [
  called,
  stored("tool_started", { toolCallId: ID, allowedBy: "mode" }),
  live("tool_progress", { toolCallId: ID, tool: TOOL, channel: "stdout", offset: 0, text: printed }),
];
const ended: CommandResult = {
  ...common,
  kind: "command",
  processId: "process_sample",
  status: "done",
  exitCode: 0,
  timedOut: false,
  durationMs: 1200,
  stdout: printed,
};
const process: Process = {
  ...common,
  id: "process_sample",
  runId: RUN,
  cwd: ".",
  network: false,
  status: "running",
  exitCode: null,
  startedAt: at(-2),
  endedAt: null,
};

export const commands: Feature = {
  samples: {
    run_paused: { elements: ["CommandPreview"], events: [called, held] },
    tool_progress: { elements: ["Terminal"], events: running, Tab: TerminalTab },
    tool_result: {
      elements: ["CommandResult"],
      events: [called, result(ID, { label: TOOL, content: printed, duration_ms: 1200 }, { ...ended })],
      opens: [ID],
    },
  },
  readings: (_, general) => ({
    [`/threads/${THREAD}/processes`]: () => page(process),
    [`/threads/${THREAD}/processes/${process.id}/output`]: ({ query }): ProcessOutput => ({
      process,
      pieces: query?.after ? [] : [{ position: 0, channel: "stdout", offset: 0, text: printed }],
      next: printed.length,
      hasMore: false,
    }),
    ...readings(general),
  }),
};
