import { createElement, useState } from "react";
import type { BrowserResult } from "../../../api/types.gen";
import { onDemand } from "../../../ui/onDemand";
import { type Feature, heldCall, live, result, THREAD } from "../script";
import picture from "./picture.svg";

const BrowserView = onDemand(
  async () => (await import("../../../workbench/browser/BrowserView")).BrowserView,
);

const [ID, TOOL] = ["call_browser", "browser_type"];
const [host, url] = ["shop.example", "https://shop.example/orders"];
const [args, element] = [{ ref: "e2", text: "A17", submit: true }, 'searchbox "Order number"'];
const tabs = [{ id: "t1", url, title: "Orders", active: true }];

const { called, held, readings } = heldCall(ID, TOOL, args, {
  resource: `https://${host}`,
  preview: { kind: "browser", action: "type", url, host, element, text: args.text },
});
const typed: BrowserResult = { kind: "browser", tabs, element };

/** The screencast is a stream of its own, for which a sample has no stand-in. */
function StillBrowser() {
  const [isPaused, onPause] = useState(false);
  return createElement(BrowserView, {
    state: { status: "open", tabs },
    picture: { tabId: "t1", source: picture },
    feed: isPaused ? "paused" : "live",
    onPause,
  });
}

export const browser: Feature = {
  samples: {
    run_paused: { elements: ["BrowserPreview"], events: [called, held] },
    tool_result: {
      elements: ["BrowserResult"],
      events: [called, result(ID, { label: TOOL, content: "Typed, and pressed Enter." }, { ...typed })],
      opens: [ID],
    },
    resource_updated: {
      elements: ["BrowserTab"],
      events: [live("resource_updated", { kind: "browser", id: THREAD, status: "open", detail: url })],
      Tab: StillBrowser,
    },
  },
  readings: (_, general) => readings(general),
};
