// Runs an example of docs/front-ends.md, given as an argument, and prints the messages that it ends with.
import { HttpAgent } from "@ag-ui/client";
import { useChat } from "@ai-sdk/react";
import * as ai from "ai";
import { createElement } from "react";
import { create } from "react-test-renderer";

const [example, token, id] = process.argv.slice(2);
const AsyncFunction = (async () => {}).constructor;

async function until(find) {
  while (!find()) await new Promise((resolve) => setTimeout(resolve, 10));
  return find();
}

async function runAgent() {
  const scope = { HttpAgent, headers: { Authorization: `Bearer ${token}` }, threadId: id };
  return new AsyncFunction(...Object.keys(scope), `${example}; return agent.messages;`)(...Object.values(scope));
}

/** What stands before the first comment is a component's body. Each commented line is a click's handler. */
async function runChat() {
  const [body, approve, answer] = example.split(/^\/\/.*$/m);
  let chat, handlers;
  const scope = { ...ai, token, chatId: id, useChat: (options) => (chat = useChat(options)) };
  const render = new Function("scope", `with (scope) { ${body}; return [(part) => {${approve}}, (part) => {${answer}}]; }`);
  create(createElement(() => void (handlers = render(scope))));
  const shown = (fits) =>
    until(() => {
      if (chat.error) throw chat.error;
      return chat.status === "ready" && chat.messages.at(-1)?.parts.find(fits);
    });

  await (await until(() => chat)).sendMessage({ text: "Refund order A17." });
  handlers[0](await shown((part) => part.state === "approval-requested"));
  handlers[1](await shown((part) => part.type === "tool-sayso_question"));
  await shown((part) => part.type === "text");
  return chat.messages;
}

console.log(JSON.stringify(await (example.includes("useChat") ? runChat() : runAgent())));
process.exit();
