// Redlock: rivals take turns, and a lock can be extended or left to lapse.
const Redis = require("ioredis");
const Redlock = require("redlock");
const { assert, connection, range, run } = require("./common");

const LONG_MS = 600_000;
const clients = range(5).map(() => new Redis(connection));
const [redis] = clients;
const FOR_EVER = { retryCount: -1, retryDelay: 5, retryJitter: 5 };
const patient = (client) => new Redlock([client], FOR_EVER);
const hasty = new Redlock([redis], { retryCount: 0 });

async function noUpdateIsLost() {
  async function count(client) {
    for (const _ of range(20)) {
      const lock = await patient(client).lock("lock:count", LONG_MS);
      await client.set("count", Number(await client.get("count")) + 1);
      await lock.unlock();
    }
  }
  await Promise.all(clients.map(count));
  assert.equal(await redis.get("count"), "100");
}

async function extending() {
  const lock = await hasty.lock(["lock:a", "lock:b"], LONG_MS);
  await assert.rejects(hasty.lock("lock:b", LONG_MS), Redlock.LockError);
  await lock.extend(10 * LONG_MS);
  assert((await redis.pttl("lock:b")) > LONG_MS);
  await lock.unlock();
  assert.equal(await redis.exists("lock:a", "lock:b"), 0);
}

async function lapsing() {
  const lapsed = await patient(redis).lock("lock:brief", 300);
  const heir = await patient(redis).lock("lock:brief", LONG_MS);
  await assert.rejects(hasty.unlock(lapsed), Redlock.LockError);
  assert.equal(await redis.get("lock:brief"), heir.value);
}

run(noUpdateIsLost, extending, lapsing).then(() => clients.forEach((client) => client.quit()));
