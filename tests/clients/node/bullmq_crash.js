// BullMQ loses no job when the runner kills the server under it and starts another.
const { FlowProducer, Queue, Worker } = require("bullmq");
const Redis = require("ioredis");
const { assert, connection, range, run, until } = require("./common");

const JOBS = 400;

async function crash() {
  const sentry = new Redis(connection);
  let hasCrashed = false;
  await sentry.ping();
  sentry.on("close", () => (hasCrashed = true));

  const queue = new Queue("work", { connection });
  const flows = new FlowProducer({ connection });
  const children = range(JOBS).map((n) => ({ name: "part", queueName: "work", data: { n } }));
  const { job: whole } = await flows.add({ name: "whole", queueName: "work", children });
  const delayed = await queue.add("distant", { n: 0 }, { delay: 3_600_000 });

  // The crash finds jobs in every state, since those of the second half wait for it.
  async function work(job) {
    if (job.name === "whole") {
      return Object.values(await job.getChildrenValues()).reduce((a, b) => a + b);
    }
    if (job.data.n === JOBS / 2) console.log("Ready for the crash");
    if (job.data.n >= JOBS / 2) await until(() => hasCrashed);
    return job.data.n;
  }
  // A job whose reply was lost in the crash comes back as a stalled one.
  const stalls = { lockDuration: 5000, stalledInterval: 1000, maxStalledCount: 100 };
  const worker = new Worker("work", work, { connection, concurrency: 8, ...stalls });
  for (const part of [sentry, queue, flows, worker]) {
    part.on("error", (error) => console.log(error.message));
  }

  await until(() => hasCrashed && sentry.status === "ready");
  await until(() => whole.isCompleted());
  assert.equal((await queue.getJob(whole.id)).returnvalue, (JOBS * (JOBS - 1)) / 2);
  assert.equal(await queue.getCompletedCount(), JOBS + 1);
  assert.equal(await delayed.getState(), "delayed");
}

// A connection may still be waiting to try again, and closing it then can hang.
run(crash).then(() => process.exit());
