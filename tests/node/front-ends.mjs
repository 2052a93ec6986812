// Keeps real AI SDK chats and AG-UI agents, and does to them what each line on stdin asks.
import { createInterface } from "node:readline";
import { HttpAgent } from "@ag-ui/client";
import {
  AbstractChat,
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses as isDecided,
  lastAssistantMessageIsCompleteWithToolCalls as isAnswered,
  validateUIMessages,
} from "ai";

// The AG-UI client warns of whatever it has to strip or repair.
const warnings = [];
console.warn = (...words) => warnings.push(words.join(" "));
console.error = () => {};

/** What `useChat` adds to the class, without React. */
class State {
  status = "ready";
  error = undefined;
  constructor(messages) {
    this.messages = messages;
  }
  pushMessage(message) {
    this.messages = [...this.messages, structuredClone(message)];
  }
  popMessage() {
    this.messages = this.messages.slice(0, -1);
  }
  replaceMessage(index, message) {
    this.messages = this.messages.with(index, structuredClone(message));
  }
  snapshot = structuredClone.bind(globalThis);
}

function recording(requests) {
  return (url, init) => {
    if (init.body) requests.push(JSON.parse(init.body));
    return fetch(url, init);
  };
}

function chat({ url, headers, id, messages = [], body, sendsByItself = true }) {
  const [requests, events, toRun] = [[], [], []];
  const client = new AbstractChat({
    id,
    state: new State(messages),
    transport: new DefaultChatTransport({ api: url, headers, body, fetch: recording(requests) }),
    sendAutomaticallyWhen: sendsByItself ? (options) => isDecided(options) || isAnswered(options) : undefined,
    onData: (part) => part.transient && events.push(part.data),
    onToolCall: ({ toolCall }) => void toRun.push(toolCall.toolName),
  });
  const view = async () => {
    const { messages, status, error } = client;
    if (messages.length && status === "ready") await validateUIMessages({ messages });
    return { messages, status, error: error?.message, requests, events, toRun };
  };
  return { client, view };
}

function agent({ url, headers, id, messages }) {
  const [requests, events] = [[], []];
  const client = new HttpAgent({ url, headers, threadId: id, initialMessages: messages, fetch: recording(requests) });
  client.subscribe({ onEvent: ({ event }) => void events.push(event) });
  const view = () => ({ messages: client.messages, interrupts: client.pendingInterrupts, requests, events });
  return { client, view };
}

const made = new Map();

async function perform({ name, make, options, set, method, args }) {
  if (make) made.set(name, { chat, agent }[make](options));
  const { client, view } = made.get(name);
  Object.assign(client, set);
  let [result, thrown] = [];
  try {
    result = method && (await client[method](...args));
  } catch (error) {
    thrown = error.message;
  }
  // An automatic request starts a few promises later.
  await new Promise(setImmediate);
  return { ...(await view()), result, thrown, warnings: warnings.splice(0) };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { number, ...order } = JSON.parse(line);
  perform(order)
    .catch((error) => ({ fault: error.stack }))
    .then((answer) => console.log(JSON.stringify({ number, ...answer })));
}
process.exit();
