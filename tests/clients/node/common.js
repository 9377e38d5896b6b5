// What the Node.js scenarios share: the server's address, and waiting.
const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");

const { REDIS_URL: url, TLS_CA, TLS_CERT, TLS_KEY } = process.env;
const { hostname, port, username, password } = new URL(url);

/** The same address as options for ioredis. */
const connection = { host: hostname, port: Number(port), connectTimeout: 60_000 };
if (username) Object.assign(connection, { username, password });
if (TLS_CA) {
  const [ca, cert, key] = [TLS_CA, TLS_CERT, TLS_KEY].map((path) => readFileSync(path));
  connection.tls = { ca, cert, key };
}

/** And for node-redis. */
const nodeRedis = { url, socket: { connectTimeout: 60_000 }, commandOptions: { timeout: 60_000 } };

const range = (count) => [...Array(count).keys()];
const ascending = (numbers) => [...numbers].sort((a, b) => a - b);

async function until(condition) {
  const deadline = Date.now() + 60_000;
  while (!(await condition())) {
    assert(Date.now() < deadline, `waited in vain for ${condition}`);
    await sleep(10);
  }
}

/** Runs the checks in turn. A rejection ends the process with its stack. */
async function run(...checks) {
  for (const check of checks) {
    console.log(check.name);
    await check();
  }
  console.log("All checks passed");
}

module.exports = { ascending, assert, connection, nodeRedis, range, run, until };
