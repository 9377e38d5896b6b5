// BullMQ: priorities, delays, retries, flows, schedules and rate limits.
const { FlowProducer, Queue, QueueEvents, Worker } = require("bullmq");
const { ascending, assert, connection, range, run, until } = require("./common");

const options = { connection, prefix: "app" };

/** Gives `check` a queue, and a function that starts a worker on it. Closes them afterwards. */
async function withQueue(name, check) {
  const queue = new Queue(name, options);
  const workers = [];
  await check(queue, (work, more) => workers.push(new Worker(name, work, { ...options, ...more })));
  for (const part of [...workers, queue]) await part.close();
}

const completed = (queue, count) => until(async () => (await queue.getCompletedCount()) === count);

const manyJobs = () =>
  withQueue("squares", async (queue, startWorker) => {
    for (const _ of range(2)) startWorker(async (job) => job.data.n ** 2, { concurrency: 8 });
    await queue.addBulk(range(300).map((n) => ({ name: "square", data: { n } })));
    await completed(queue, 300);
    const results = (await queue.getCompleted(0, -1)).map((job) => job.returnvalue);
    assert.deepEqual(
      ascending(results),
      range(300).map((n) => n ** 2),
    );
    await queue.obliterate();
    assert.equal(await queue.getCompletedCount(), 0);
  });

const prioritiesAndDuplicates = () =>
  withQueue("ranked", async (queue, startWorker) => {
    for (const priority of [3, 1, 2, 1]) {
      await queue.add("rank", {}, { priority, deduplication: { id: `rank${priority}` } });
    }
    assert.equal(await queue.getPrioritizedCount(), 3);
    const order = [];
    startWorker(async (job) => order.push(job.opts.priority));
    await completed(queue, 3);
    assert.deepEqual(order, [1, 2, 3]);
  });

const delays = () =>
  withQueue("later", async (queue, startWorker) => {
    startWorker(async () => Date.now());
    const distant = await queue.add("distant", {}, { delay: 3_600_000 });
    const soon = await queue.add("soon", {}, { delay: 300 });
    await completed(queue, 1);
    assert((await queue.getJob(soon.id)).returnvalue >= soon.timestamp + 300);
    assert.equal(await distant.getState(), "delayed");
    await distant.promote();
    await completed(queue, 2);
  });

const retries = () =>
  withQueue("shaky", async (queue, startWorker) => {
    startWorker(async (job) => {
      if (job.attemptsMade < job.data.failures) throw new Error(`attempt ${job.attemptsMade + 1}`);
      return "done";
    });
    const retry = { attempts: 3, backoff: { type: "exponential", delay: 50 } };
    const lucky = await queue.add("lucky", { failures: 2 }, retry);
    const doomed = await queue.add("doomed", { failures: 9 }, retry);
    await until(async () => (await lucky.isCompleted()) && doomed.isFailed());
    assert.equal((await queue.getJob(lucky.id)).attemptsMade, 3);
    assert.equal((await queue.getJob(doomed.id)).failedReason, "attempt 3");
  });

const flowsAndEvents = () =>
  withQueue("sums", async (queue, startWorker) => {
    const events = new QueueEvents("sums", { ...options, lastEventId: "0" });
    const totals = [];
    events.on("completed", ({ returnvalue }) => totals.push(returnvalue));
    startWorker(async (job) =>
      Object.values(await job.getChildrenValues()).reduce((a, b) => a + b, job.data.n),
    );
    const node = (n, ...children) => ({ name: "sum", queueName: "sums", data: { n }, children });
    const flows = new FlowProducer(options);
    await flows.add(node(1000, node(100, node(1), node(2)), node(10)));
    await until(() => totals.length === 5);
    assert.deepEqual(ascending(totals), [1, 2, 10, 103, 1113]);
    await flows.close();
    await events.close();
  });

const schedules = () =>
  withQueue("ticks", async (queue, startWorker) => {
    startWorker(async () => {});
    await queue.upsertJobScheduler("tick", { every: 100 }, { name: "tick" });
    await until(async () => (await queue.getCompletedCount()) >= 3);
    assert.equal(await queue.removeJobScheduler("tick"), true);
  });

const rateLimits = () =>
  withQueue("limited", async (queue, startWorker) => {
    await queue.addBulk(range(5).map(() => ({ name: "call", data: {} })));
    startWorker(async () => {}, { limiter: { max: 2, duration: 3_600_000 } });
    await completed(queue, 2);
    assert((await queue.getRateLimitTtl(2)) > 3_000_000);
    assert.equal(await queue.getWaitingCount(), 3);
  });

run(manyJobs, prioritiesAndDuplicates, delays, retries, flowsAndEvents, schedules, rateLimits);
