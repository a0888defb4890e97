// Connects the TypeScript SDK given only a URL. It prints where to sign in, and reads where the browser ended up.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { memoryProvider } from "./provider.mjs";

const [url, redirectUrl] = process.argv.slice(2);
const authProvider = memoryProvider(redirectUrl);
const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
const client = () => new Client({ name: "journey", version: "1" });

const first = transport();
await assert.rejects(client().connect(first), UnauthorizedError);
const [callback] = await once(createInterface({ input: process.stdin }), "line");
await first.finishAuth(new URL(callback).searchParams.get("code"));

const agent = client();
await agent.connect(transport());
const create = async (name) => (await agent.callTool({ name: "cmd_customer_create", arguments: { name } })).structuredContent;
assert.equal((await create("Northwind Traders")).record.name, "Northwind Traders");

const spent = authProvider.tokens().refresh_token;
authProvider.tokens().access_token = "stale";
assert.equal((await create("Fabrikam")).record.name, "Fabrikam");
assert.notEqual(authProvider.tokens().refresh_token, spent);
await agent.close();
