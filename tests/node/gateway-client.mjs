// Calls server-everything through the gateway with the official client, and prints what it saw.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, key] = process.argv.slice(2);
const requestInit = { headers: { Authorization: `Bearer ${key}` } };
const client = new Client({ name: "test", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));

const { tools } = await client.listTools();
const sum = await client.callTool({ name: "get-sum", arguments: { a: 2, b: 3 } });
const weather = await client.callTool({ name: "get-structured-content", arguments: { location: "Chicago" } });
const progress = [];
await client.callTool(
  { name: "trigger-long-running-operation", arguments: { duration: 0.6, steps: 3 } },
  undefined,
  { onprogress: (update) => progress.push(update.progress) },
);
await client.close();
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), sum, weather, progress }));
