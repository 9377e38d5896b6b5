// Usage: bullmq_load.js JOBS. Adds that many jobs one by one, while a worker does and removes them.
const { Queue, Worker } = require("bullmq");
const { connection, range, run } = require("./common");

async function load() {
  const jobs = Number(process.argv[2]);
  const queue = new Queue("mail", { connection });
  const worker = new Worker("mail", async () => "sent", { connection, concurrency: 16 });
  let left = jobs;
  const done = new Promise((resolve) => worker.on("completed", () => --left || resolve()));
  const produce = async () => {
    for (const n of range(jobs / 10)) {
      await queue.add("welcome", { to: `user${n}@example.com` }, { removeOnComplete: true });
    }
  };
  await Promise.all([done, ...range(10).map(produce)]);
  await worker.close();
  await queue.close();
}

run(load);
