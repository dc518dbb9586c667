// node mcp-client.mjs NODE_MODULES legacy|modern COMMAND...
// Uses each tool through the client of MCP's own SDK, and prints the revision that was spoken.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';

const [modules, era, command, ...args] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const { Client } = require('@modelcontextprotocol/client');
const { StdioClientTransport } = require('@modelcontextprotocol/client/stdio');

const mode = era === 'modern' ? { pin: '2026-07-28' } : 'legacy';
const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command, args }));
const call = (name, input, options) => client.callTool({ name, arguments: input }, options);
const text = async (name, input) => (await call(name, input)).content[0].text;
const sleeps = async () => (await call('run', { command: 'pgrep -cx sleep' })).structuredContent.stdout.trim();
const until = async (wanted) => {
  for (let tries = 0; await sleeps() !== wanted; tries++) assert(tries < 2000);
};

assert.equal((await client.listTools()).tools.length, 8);
await call('write_file', { path: 'made', content: 'hello\n' });
assert.equal(await text('read_file', { path: 'made' }), 'hello\n');
assert.match(await text('run_python', { code: 'print(6 * 7)' }), /^42/);
assert.match(await text('list_files', {}), /"made"/);
assert.match(await text('diff', {}), /^\+hello$/m);

const sandbox = (await call('create_sandbox', {})).structuredContent.id;
assert.equal((await call('run', { command: 'cat made', sandbox })).isError, true);
assert.equal((await call('destroy_sandbox', { sandbox })).structuredContent.kept, false);

const abort = new AbortController();
const slow = assert.rejects(call('run', { command: 'sleep 1000' }, { signal: abort.signal }));
await until('1');
abort.abort();
await slow;
await until('0');

console.log(client.getNegotiatedProtocolVersion());
await client.close();
