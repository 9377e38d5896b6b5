// ioredis, which opens with HELLO 3.
const { once } = require("node:events");
const Redis = require("ioredis");
const { assert, connection, range, run, until } = require("./common");

const redis = new Redis({ ...connection, connectionName: "shop", enableAutoPipelining: true });

async function handshake() {
  assert.match(await redis.client("INFO"), /name=shop .*resp=3 lib-name=ioredis/);
}

async function values() {
  const bytes = Buffer.from(range(256));
  await redis.set("bytes", bytes, "EX", 1000);
  assert.deepEqual(await redis.getBuffer("bytes"), bytes);
  await redis.hset("user", { name: "Zoë", visits: 3 });
  assert.deepEqual(await redis.hgetall("user"), { name: "Zoë", visits: "3" });
  await redis.zadd("scores", 1.5, "ada", 0.25, "bob");
  const scores = await redis.zrange("scores", 0, -1, "WITHSCORES");
  assert.deepEqual(scores, ["bob", "0.25", "ada", "1.5"]);
  await assert.rejects(redis.lpush("user", "x"), /WRONGTYPE/);
}

async function pipelinesAndScans() {
  const keys = range(2000).map((n) => `item:${n}`);
  await Promise.all(keys.map((key) => redis.set(key, key)));
  assert.deepEqual(await redis.mget(keys), keys);
  const pages = await redis.scanStream({ match: "item:*", count: 100 }).toArray();
  assert.deepEqual(new Set(pages.flat()), new Set(keys));
}

async function transactions() {
  const buyer = redis.duplicate();
  await buyer.watch("stock");
  await redis.set("stock", 5);
  assert.equal(await buyer.multi().decr("stock").exec(), null);
  const outcomes = await buyer.multi().decr("stock").get("stock").exec();
  assert.deepEqual(outcomes.flat(), [null, 4, null, "4"]);
  await buyer.quit();
}

async function scripts() {
  const lua = "return {redis.call('INCRBY', KEYS[1], ARGV[1]), cjson.encode({ARGV[1]})}";
  redis.defineCommand("add", { numberOfKeys: 1, lua });
  assert.deepEqual(await redis.add("sum", 2), [2, '["2"]']);
  await redis.script("FLUSH"); // ioredis sends the text again when it sees NOSCRIPT.
  assert.deepEqual(await redis.add("sum", 3), [5, '["3"]']);
}

async function streams() {
  const reader = redis.duplicate();
  await redis.xgroup("CREATE", "orders", "packers", "$", "MKSTREAM");
  const read = reader.xreadgroup("GROUP", "packers", "ada", "BLOCK", 0, "STREAMS", "orders", ">");
  await until(async () => /blocked_clients:1/.test(await redis.info("clients")));
  const id = await redis.xadd("orders", "*", "item", "tea");
  assert.deepEqual(await read, [["orders", [[id, ["item", "tea"]]]]]);
  assert.equal(await redis.xack("orders", "packers", id), 1);
  await reader.quit();
}

async function subscriptionsOutlastTheirConnection() {
  const listener = redis.duplicate();
  const id = await listener.client("ID");
  await listener.psubscribe("news.*");
  assert.equal(await redis.client("KILL", "ID", id), 1);
  const message = once(listener, "pmessage");
  await until(async () => (await redis.publish("news.art", "hello")) === 1);
  assert.deepEqual(await message, ["news.*", "news.art", "hello"]);
  await listener.quit();
}

async function monitor() {
  const watcher = await redis.monitor();
  const seen = once(watcher, "monitor");
  await redis.set("watched", "two words");
  assert.deepEqual((await seen)[1], ["set", "watched", "two words"]);
  watcher.disconnect();
}

run(
  handshake,
  values,
  pipelinesAndScans,
  transactions,
  scripts,
  streams,
  subscriptionsOutlastTheirConnection,
  monitor,
).then(() => redis.quit());
