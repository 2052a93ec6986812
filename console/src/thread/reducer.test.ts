import { describe, expect, test } from "vitest";
import type { ServerEvent } from "../api/types.gen";
import recording from "./recorded-stream.json";
import { reduce } from "./reducer";
import { rowsOf } from "./rows";
import { EMPTY_VIEW } from "./view";

const live = recording as ServerEvent[];
const isStored = (event: ServerEvent) => "seq" in event;
const whole = reduce(EMPTY_VIEW, live);

describe("a thread's stream as a server sent it", () => {
  test("gives these rows", () => {
    const rows = rowsOf(whole).map((row) =>
      row.kind === "message" ? row.text : row.kind === "call" ? row.output?.status : row.kind,
    );
    expect(rows).toEqual([
      "Refund 7",
      "Checking.",
      "steps",
      "succeeded",
      "notice",
      "Refunded.",
      "footer",
      "And 8?",
      "Well",
      "footer",
    ]);
    expect([whole.run, whole.isQueueHeld, whole.queue.map((item) => item.text)]).toEqual([
      undefined,
      true,
      ["And 9?"],
    ]);
  });

  test("gives the same view from its stored events alone", () => {
    expect(reduce(EMPTY_VIEW, live.filter(isStored))).toEqual(whole);
  });

  test("gives the same view wherever it is cut, and with all stored events sent again there", () => {
    for (let cut = 0; cut < live.length; cut++) {
      const before = reduce(EMPTY_VIEW, live.slice(0, cut));
      const untouched = structuredClone(before);
      expect(reduce(before, [...live.slice(0, cut).filter(isStored), ...live.slice(cut)])).toEqual(whole);
      expect(before).toEqual(untouched);
    }
  });

  test("never shows a call as running before the server has started it", () => {
    live.forEach((_, cut) => {
      const started = live
        .slice(0, cut)
        .flatMap((event) => (event.type === "tool_started" ? [event.toolCallId] : []));
      const running = reduce(EMPTY_VIEW, live.slice(0, cut)).items.filter(
        (item) => item.kind === "call" && item.state === "running",
      );
      expect(started).toEqual(expect.arrayContaining(running.map((call) => call.key)));
    });
  });
});

test("an event from a newer server becomes a raw row", () => {
  const event = { type: "goal_reached", seq: whole.lastSeq + 1 } as unknown as ServerEvent;
  expect(reduce(whole, [event]).items.at(-1)).toMatchObject({ kind: "unknown", event });
});
