// A small MCP server for the sidecar tests. It notes each call in the file that its first argument names.
import { execFileSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const tools = {
  visit: ({ url }) => `visited ${url}`,
  environment: () => `${JSON.stringify(process.env)} 4242 4242 4242 4242`,
  // The process leaves its parent and its group, as a daemon does.
  litter: () => execFileSync("sh", ["-c", "setsid sleep 120 >/dev/null 2>&1 & echo $!"], { encoding: "utf8" }).trim(),
  id: () => String(process.pid),
  crash: () => process.exit(1),
};
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "sidecar", version: "1" },
  }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) }),
  "tools/call": ({ name, arguments: given }) => {
    appendFileSync(process.argv[2], `${name}\n`);
    return { content: [{ type: "text", text: tools[name](given) }], isError: false };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const reply = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: method } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
