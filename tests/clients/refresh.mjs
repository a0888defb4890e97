// Has the TypeScript SDK make ten calls at once on an expired token. tests/e2e/oauth_refresh.rs runs it, and answers
// each line that it prints: a page with where the browser ended up, and `expire` by moving the server's clock.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { memoryProvider } from "./provider.mjs";

const CALLS = 10;
const input = createInterface({ input: process.stdin });
const lines = input[Symbol.asyncIterator]();
const authProvider = memoryProvider("http://127.0.0.1:5000/back");
const transport = () => new StreamableHTTPClientTransport(new URL(process.argv[2]), { authProvider });

async function connect(through = transport()) {
  const agent = new Client({ name: "refresh", version: "1" });
  await agent.connect(through);
  return agent;
}

async function callAtOnceWhenExpired(agents) {
  console.log("expire");
  await lines.next();
  const expired = authProvider.tokens().access_token;
  const create = (agent) => agent.callTool({ name: "cmd_customer_create", arguments: { name: "Contoso" } });
  for (const result of await Promise.all(agents.map(create))) {
    assert.equal(result.structuredContent.record.name, "Contoso");
  }
  assert.notEqual(authProvider.tokens().access_token, expired);
}

const first = transport();
await assert.rejects(connect(first), UnauthorizedError);
await first.finishAuth(new URL((await lines.next()).value).searchParams.get("code"));

const agents = await Promise.all(Array.from({ length: CALLS }, () => connect()));
await callAtOnceWhenExpired(Array(CALLS).fill(agents[0]));
// Clients that share their tokens, as the processes of one app do.
await callAtOnceWhenExpired(agents);
// Whichever token was saved last must work an hour later.
await callAtOnceWhenExpired(agents);
await Promise.all(agents.map((agent) => agent.close()));
input.close();
