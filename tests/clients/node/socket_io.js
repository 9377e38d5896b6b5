// Two Socket.IO servers, each with one visitor, are joined by the adapter in each of its forms.
const { once } = require("node:events");
const { createServer } = require("node:http");
const { createAdapter, createShardedAdapter } = require("@socket.io/redis-adapter");
const { createClient } = require("redis");
const { Server } = require("socket.io");
const { io } = require("socket.io-client");
const { assert, nodeRedis, run, until } = require("./common");

async function startSite(makeAdapter, room) {
  const connect = () => createClient(nodeRedis).connect();
  const http = createServer().listen(0, "127.0.0.1");
  await once(http, "listening");
  const server = new Server(http, { adapter: makeAdapter(await connect(), await connect()) });
  const arrival = once(server, "connection");
  const visitor = io(`http://127.0.0.1:${http.address().port}`, { transports: ["websocket"] });
  const heard = [];
  visitor.on("news", (item) => heard.push(item));
  visitor.on("poll", (answer) => answer(room));
  await (await arrival)[0].join(room);
  return { server, heard };
}

async function converse(makeAdapter) {
  const east = await startSite(makeAdapter, "east");
  const west = await startSite(makeAdapter, "west");
  await until(async () => (await east.server.of("/").adapter.serverCount()) === 2);
  const photo = Buffer.from([0, 255, 13, 10]);
  east.server.to("west").emit("news", { photo });
  east.server.emit("news", "for all");
  await until(() => east.heard.length > 0 && west.heard.length > 1);
  assert.deepEqual(east.heard, ["for all"]);
  assert.deepEqual(west.heard, [{ photo }, "for all"]);
  const answers = await east.server.timeout(60_000).emitWithAck("poll");
  assert.deepEqual(answers.sort(), ["east", "west"]);
}

const classic = () => converse(createAdapter);
const sharded = () =>
  converse((...clients) => createShardedAdapter(...clients, { subscriptionMode: "static" }));

run(classic, sharded).then(() => process.exit());
