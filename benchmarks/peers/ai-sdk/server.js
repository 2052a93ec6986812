// A stateless agent server for `useChat`, with nothing that the workloads do not need: no logs and no store.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createMCPClient } from '@ai-sdk/mcp';
import { Experimental_StdioMCPTransport as StdioTransport } from '@ai-sdk/mcp/mcp-stdio';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { convertToModelMessages, isStepCount, pipeUIMessageStreamToResponse, streamText, toUIMessageStream } from 'ai';

const settings = JSON.parse(process.argv[2]);
const [command, ...args] = settings.mcp_command;

// Connected and listed once, as Sayso does, so that no run pays for it.
const mcp = await createMCPClient({ transport: new StdioTransport({ command, args }) });
const provider = createOpenAICompatible({ name: 'fake', baseURL: settings.model_url, includeUsage: true });
const agent = {
  model: provider(settings.model_name),
  instructions: settings.instructions,
  tools: await mcp.tools(),
  toolApproval: { [settings.gated_tool]: 'user-approval' },
  stopWhen: isStepCount(settings.max_steps),
};

const server = createServer(async (request, response) => {
  if (request.url === '/ready') return response.end();
  const { messages } = await json(request);
  const result = streamText({ ...agent, messages: await convertToModelMessages(messages) });
  await pipeUIMessageStreamToResponse({ response, stream: toUIMessageStream({ stream: result.stream }) });
});

server.listen(settings.port, '127.0.0.1');
