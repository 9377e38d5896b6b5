// The status page: asks for status.json while it is in view, and fills the panels.

import { Plot, linear, logarithmic, upTo } from "./plot.js";
import { age, brief, bytes, clock, count, element, micros, name, percent, span } from "./text.js";

const PERIOD_MS = 2000, PATIENCE_MS = 10_000, HISTORY_MS = 600_000;

const byId = (id) => document.getElementById(id);
const note = (text) => element("p", "note", text);

// ---- INFO

function parsePairs(text, between, within) {
  const pairs = text.split(between).filter((item) => item.includes(within));
  const cut = (item) => [item.split(within, 1)[0], item.slice(item.indexOf(within) + 1)];
  return Object.fromEntries(pairs.map(cut));
}

// The fields such as db0 and db1, each as its parts.
const numbered = (info, prefix) =>
  Object.keys(info)
    .filter((field) => new RegExp(`^${prefix}\\d+$`).test(field))
    .map((field) => parsePairs(info[field], ",", "="));

const sum = (items, part) => items.reduce((total, item) => total + Number(item[part]), 0);

// ---- Plots

const plots = {
  requests: new Plot({
    fields: ["requests"],
    format: brief,
    scale: linear(1000),
    detail: (_, info) => `${brief(Number(info.total_commands_processed))} in all`,
  }),
  latency: new Plot({
    fields: ["p99", "mean"],
    format: micros,
    scale: logarithmic(0.1),
    detail: ({ mean }) => (mean === null ? "no requests" : span("", span("ink", "p99"), ` · mean ${micros(mean)}`)),
  }),
  memory: new Plot({
    fields: ["memory"],
    format: bytes,
    scale: linear(1024),
    detail: (_, info) => (info.maxmemory > 0 ? `of ${bytes(info.maxmemory)}` : "no limit"),
  }),
  hits: new Plot({
    fields: ["hits"],
    format: percent,
    scale: upTo(100),
    detail: ({ hits }, info) =>
      hits === null ? "no reads" : `${brief(Number(info.keyspace_misses))} misses in all`,
  }),
};

// ---- Facts. A row is a term and its value, or false to leave it out.

const facts = (rows) =>
  element("dl", "", ...rows.filter(Boolean).flatMap(([term, ...value]) => [
    element("dt", "", term),
    element("dd", "", ...value),
  ]));

const verdict = (isGood, good, bad) => (isGood ? span("good", good) : span("bad", bad));

function dataFacts(info) {
  const dbs = numbered(info, "db");
  return [
    ["Keys", count(sum(dbs, "keys")), dbs.length > 1 ? ` in ${dbs.length} databases` : ""],
    ["With a deadline", count(sum(dbs, "expires"))],
    ["Expired", count(info.expired_keys)],
    [`Evicted (${info.maxmemory_policy})`, count(info.evicted_keys)],
    ["Resident memory", bytes(info.used_memory_rss)],
    ["Peak in use", bytes(info.used_memory_peak)],
  ];
}

function outcome(info, prefix, inProgress, idle) {
  if (inProgress === "1") return span("busy", "under way");
  return info[`${prefix}_status`] === "ok" ? idle : span("bad", "failed");
}

function persistenceFacts(info, nowMs) {
  const hasLog = info.aof_enabled === "1";
  const saved = info.rdb_saves > 0 ? `${age(nowMs / 1000 - info.rdb_last_save_time)} ago` : "none yet";
  return [
    info.loading === "1" && ["Loading", span("busy", percent(parseFloat(info.loading_loaded_perc) || 0))],
    ["Append-only file", hasLog ? verdict(info.aof_last_write_status === "ok", "healthy", "failing") : "off"],
    hasLog && ["Its size", bytes(info.aof_current_size ?? 0)],
    hasLog && ["Rewrites", outcome(info, "aof_last_bgrewrite", info.aof_rewrite_in_progress, count(info.aof_rewrites))],
    hasLog && ["Delayed syncs", count(info.aof_delayed_fsync ?? 0)],
    ["Last snapshot", outcome(info, "rdb_last_bgsave", info.rdb_bgsave_in_progress, saved)],
    ["Changes since", count(info.rdb_changes_since_last_save)],
  ];
}

function replicaFact(info, replica) {
  const behind = bytes(Math.max(info.master_repl_offset - replica.offset, 0));
  const state = replica.state === "online"
    ? [span("good", "online"), ` · ${behind} behind`]
    : [span("busy", "syncing")];
  return [name(`${replica.ip}:${replica.port}`), ...state];
}

function replicationFacts(info) {
  const follows = info.role === "slave";
  const link = info.master_sync_in_progress === "1"
    ? span("busy", "syncing")
    : verdict(info.master_link_status === "up", "up", "down");
  return [
    ["Role", follows ? "replica" : "primary"],
    follows && ["Primary", name(`${info.master_host}:${info.master_port}`)],
    follows && ["Link", link],
    ["Offset", count(info.master_repl_offset)],
    ["Full syncs served", count(info.sync_full)],
    ["Replicas", count(info.connected_slaves)],
    ...numbered(info, "slave").map((replica) => replicaFact(info, replica)),
  ];
}

const sentinelFacts = (info) => [
  ["Watched primaries", count(info.sentinel_masters)],
  ...numbered(info, "master").map((primary) => [
    name(primary.name),
    `${primary.address} · `,
    verdict(primary.status === "ok", "up", "down"),
  ]),
];

// ---- Tables. A column is its heading, its class, and a function from an item to a cell.

function table(items, columns, ifEmpty) {
  if (items.length === 0) return note(ifEmpty);
  const row = (tag, cell) =>
    element("tr", "", ...columns.map((column) => element(tag, column[1], ...[cell(column)].flat())));
  return element("table", "",
    element("thead", "", row("th", ([heading]) => heading)),
    element("tbody", "", ...items.map((item) => row("td", ([, , cell]) => cell(item)))));
}

function bar(share) {
  const filled = span("");
  filled.style.width = `${100 * share}%`;
  return span("bar", filled);
}

const keyColumn = ["Key", "wide", (item) => name(item.key, item.length)];

const hotKeys = (keys) => [
  "sampled while this page is open",
  table(keys, [
    keyColumn,
    ["", "extra", (key) => bar(key.share / keys[0].share)],
    ["Of recent uses", "number", (key) => percent(100 * key.share)],
  ], "No key has been used just now."),
];

const bigKeys = ({ keys, scanned }) => [
  scanned < 1 ? `scanning: ${Math.floor(100 * scanned)}%` : "by memory",
  table(keys, [
    keyColumn,
    ["Type", "quiet", (key) => key.type],
    ["DB", "quiet number extra", (key) => String(key.db)],
    ["", "extra", (key) => bar(key.bytes / keys[0].bytes)],
    ["Memory", "number", (key) => bytes(key.bytes)],
  ], scanned < 1 ? "Looking…" : "There are no keys to show."),
];

const argument = (raw) => [raw === null ? span("quiet", "(hidden)") : name(raw), element("code", "", " ")];

const slowCommands = (entries) => [
  "newest first",
  table(entries, [
    ["When", "quiet", (entry) => clock(entry.time)],
    ["Took", "number", (entry) => micros(entry.duration)],
    ["Command", "wide", (entry) => entry.arguments.flatMap(argument)],
    ["Client", "label", (entry) => (entry.name ? name(entry.name) : "")],
    ["Address", "quiet", (entry) => name(entry.address)],
  ], "No command has been slow."),
];

const clients = ({ count: total, liveliest }) => [
  total > liveliest.length ? `the ${liveliest.length} most active of ${count(total)}` : `${total} connected`,
  table(liveliest, [
    ["Address", "", (client) => name(client.address)],
    ["Name", "label", (client) => (client.name ? name(client.name) : "")],
    ["User", "label", (client) => (client.user ? name(client.user) : "")],
    ["State", "quiet", (client) => client.state],
    ["Last command", "", (client) => client.last],
    ["Idle", "number", (client) => age(client.idle)],
    ["Commands", "number", (client) => count(client.commands)],
    ["Memory", "number", (client) => bytes(client.memory)],
  ], "No client is connected."),
];

// ---- The page

let samples = [], runId;

const bodyOf = (id) => byId(id).querySelector("div");
const forbid = (id, needs) => bodyOf(id).replaceChildren(note(`This needs the right to run ${needs}.`));

function showList(id, data, needs, describe) {
  const [caption, content] = data ? describe(data) : [""];
  byId(id).querySelector("small").textContent = caption;
  if (content) bodyOf(id).replaceChildren(content);
  else forbid(id, needs);
}

function showInfo(info, nowMs) {
  const isSentinel = info.redis_mode === "sentinel";
  const role = isSentinel ? "Sentinel" : info.role === "slave" ? "Replica" : "Primary";
  byId("identity").textContent = [
    info.redis_mode === "cluster" ? `${role} in a cluster` : role,
    `port ${info.tcp_port}`,
    `version ${info.shrike_version}`,
    `up ${age(info.uptime_in_seconds)}`,
  ].join(" · ");
  for (const id of ["memory", "hits", "data", "persistence", "hot", "big", "slow"]) byId(id).hidden = isSentinel;
  for (const [id, plot] of Object.entries(plots)) plot.show(bodyOf(id), samples, info);
  bodyOf("replication").replaceChildren(facts(isSentinel ? sentinelFacts(info) : replicationFacts(info)));
  if (isSentinel) return;
  bodyOf("data").replaceChildren(facts(dataFacts(info)));
  bodyOf("persistence").replaceChildren(facts(persistenceFacts(info, nowMs)));
}

function showState(className, text, isStale = false) {
  Object.assign(byId("state"), { className, textContent: text });
  document.querySelector("main").classList.toggle("stale", isStale);
}

// Only new samples are asked for. A server that has restarted numbers them anew.
function keepSamples(status, info) {
  const hasRestarted = runId !== undefined && runId !== info.run_id;
  runId = info.run_id;
  samples = hasRestarted ? [] : samples.concat(status.history);
  samples = samples.filter((sample) => sample.time > status.time - HISTORY_MS);
}

function show(status) {
  if (status.obstacle) showState("bad", `Not ready: ${status.obstacle}`);
  else showState("good", "Ready");
  byId("viewer").replaceChildren("Seen as ", name(status.user), ` at ${clock(status.time)}`);
  if (status.info) {
    const info = parsePairs(status.info, "\r\n", ":");
    keepSamples(status, info);
    showInfo(info, status.time);
  } else {
    for (const id of [...Object.keys(plots), "data", "persistence", "replication"]) forbid(id, "INFO");
  }
  showList("hot", status.hot, "HOTKEYS GET", hotKeys);
  showList("big", status.big, "SCAN and MEMORY USAGE", bigKeys);
  showList("slow", status.slow, "SLOWLOG GET", slowCommands);
  showList("clients", status.clients, "CLIENT LIST", clients);
}

// The page's own address may hold a password, which fetch refuses.
async function ask() {
  const url = new URL(`status.json?since=${samples.at(-1)?.n ?? 0}`, location.origin + location.pathname);
  try {
    const answer = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (answer.ok) return await answer.json();
    showState("bad", await answer.text(), true);
  } catch {
    showState("bad", "The server does not answer", true);
  }
}

// The page stands still while text is selected, so that a key can be copied.
async function keepUp() {
  const isSelecting = !getSelection().isCollapsed;
  if (isSelecting) showState("quiet", "Paused while text is selected");
  const status = !document.hidden && !isSelecting && (await ask());
  setTimeout(keepUp, PERIOD_MS);
  if (status) show(status);
}

byId("host").textContent = location.hostname;
document.title = `Shrike · ${location.host}`;
keepUp();
