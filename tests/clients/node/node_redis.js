// node-redis, which opens with HELLO 3, with its client-side cache.
const { createClient, WatchError } = require("redis");
const { assert, nodeRedis, range, run, until } = require("./common");

const clients = [];
let redis;

async function connect(options) {
  const client = await createClient({ ...nodeRedis, ...options }).connect();
  clients.push(client);
  return client;
}

async function handshake() {
  redis = await connect({ name: "shop", database: 2 });
  const { name, db, resp } = await redis.clientInfo();
  assert.deepEqual({ name, db, resp }, { name: "shop", db: 2, resp: 3 });
}

async function values() {
  await redis.hSet("user", { name: "Zoë", token: "t" });
  assert.deepEqual(await redis.hExpire("user", ["token", "absent"], 1000), [1, -2]);
  assert.deepEqual({ ...(await redis.hGetAll("user")) }, { name: "Zoë", token: "t" });
  const scores = [
    { value: "ada", score: 1.5 },
    { value: "bob", score: Infinity },
  ];
  await redis.zAdd("scores", scores);
  assert.deepEqual(await redis.zRangeWithScores("scores", 0, -1), scores);
  await redis.xAdd("orders", "1-1", { item: "tea" });
  assert.equal((await redis.xInfoStream("orders"))["last-generated-id"], "1-1");
}

async function pipelinesAndScans() {
  const members = range(2000).map((n) => `member:${n}`);
  await Promise.all(members.map((member) => redis.sAdd("crowd", member)));
  const seen = [];
  for await (const page of redis.sScanIterator("crowd")) seen.push(...page);
  assert.deepEqual(new Set(seen), new Set(members));
}

async function transactions() {
  const rival = await connect({ database: 2 });
  await redis.watch("stock");
  await rival.set("stock", "5");
  await assert.rejects(redis.multi().decr("stock").exec(), WatchError);
  assert.deepEqual(await redis.multi().decr("stock").get("stock").exec(), [4, "4"]);
}

async function functions() {
  const library = `#!lua name=shop
    redis.register_function('take', function(keys, args)
      return redis.call('DECRBY', keys[1], args[1])
    end)`;
  assert.equal(await redis.functionLoad(library), "shop");
  assert.equal(await redis.fCall("take", { keys: ["stock"], arguments: ["3"] }), 1);
  assert.equal((await redis.functionList())[0].functions[0].name, "take");
}

async function messagesAmongReplies() {
  const heard = [];
  await redis.subscribe("news", (message) => heard.push(message));
  assert.equal(await redis.publish("news", "hello"), 1);
  await until(() => heard.length > 0);
  assert.deepEqual(heard, ["hello"]);
  await redis.unsubscribe("news");
}

async function clientSideCache() {
  const cached = await connect({ database: 2, clientSideCache: { maxEntries: 100 } });
  await redis.set("price", "10");
  for (const _ of range(5)) assert.equal(await cached.get("price"), "10");
  assert.equal(cached.clientSideCache.stats().hitCount, 4);
  await redis.set("price", "12");
  await until(async () => (await cached.get("price")) === "12");
  await redis.flushAll();
  await until(async () => (await cached.get("price")) === null);
}

run(
  handshake,
  values,
  pipelinesAndScans,
  transactions,
  functions,
  messagesAmongReplies,
  clientSideCache,
).then(() => Promise.all(clients.map((client) => client.close())));
