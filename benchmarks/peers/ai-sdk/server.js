// A stateless agent server with nothing that the workloads do not need: no logs, store or approvals.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createMCPClient } from '@ai-sdk/mcp';
import { Experimental_StdioMCPTransport as StdioTransport } from '@ai-sdk/mcp/mcp-stdio';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { isStepCount, pipeUIMessageStreamToResponse, streamText, toUIMessageStream } from 'ai';

const { modelUrl, modelName, instructions, maxSteps, mcpCommand } = JSON.parse(process.argv[2]);
const [command, ...args] = mcpCommand;

// Connected and listed once, as Sayso does, so that no run pays for it.
const mcp = await createMCPClient({
  transport: new StdioTransport({ command, args }),
  // The probe gives up after a second, which a Python server may need to start, and the fallback then fails.
  protocolVersionDiscovery: false,
});
const tools = await mcp.tools();
const model = createOpenAICompatible({ name: 'fake', baseURL: modelUrl, includeUsage: true })(modelName);

const server = createServer(async (request, response) => {
  const { messages } = await json(request);
  const result = streamText({ model, instructions, messages, tools, stopWhen: isStepCount(maxSteps) });
  await pipeUIMessageStreamToResponse({ response, stream: toUIMessageStream({ stream: result.stream }) });
});

server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
