// Making elements, and putting figures and names into words. Nothing here parses markup.

// Children are nodes or strings.
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export const span = (className, ...children) => element("span", className, ...children);

// ---- Figures

const digits = (value) => String(Number(value.toPrecision(value < 999.5 ? 3 : 4)));

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step && unit + 1 < units.length; unit++) value /= step;
  return digits(value) + units[unit];
}

export const count = (value) => Math.round(value).toLocaleString("en");
export const brief = (value) => scaled(value, 1000, ["", "k", "M", "G"]);
export const bytes = (value) => scaled(Number(value), 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
export const micros = (value) => scaled(value, 1000, [" µs", " ms", " s"]);
export const percent = (value) => `${digits(value)}%`;
export const clock = (unixMs) => new Date(unixMs).toLocaleTimeString([], { hourCycle: "h23" });

export function age(seconds) {
  const whole = (unit) => Math.floor(Math.max(seconds, 0) / unit);
  if (seconds < 60) return `${whole(1)} s`;
  if (seconds < 3600) return `${whole(60)} min`;
  if (seconds < 86400) return `${whole(3600)} h ${whole(60) % 60} min`;
  return `${whole(86400)} d ${whole(3600) % 24} h`;
}

// ---- Names. The server sends each byte as one character.

// What cannot be seen, could reorder its neighbours, or could pass for an escape.
const UNCLEAR = /((?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\\])/u;
const NOT_PRINTABLE_ASCII = /([^ -~]|\\)/;

const escapeByte = (byte) => (byte === 92 ? "\\\\" : `\\x${byte.toString(16).padStart(2, "0")}`);
const bytesOf = (raw) => Uint8Array.from(raw, (character) => character.charCodeAt(0));

function marked(text, unclear, toBytes) {
  const escape = (piece) => span("escape", Array.from(toBytes(piece), escapeByte).join(""));
  return text.split(unclear).map((piece, index) => (index % 2 ? escape(piece) : piece));
}

function pieces(raw) {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytesOf(raw));
    return marked(text, UNCLEAR, (piece) => new TextEncoder().encode(piece));
  } catch {
    return marked(raw, NOT_PRINTABLE_ASCII, bytesOf);
  }
}

// `length` is that of the whole name, which may have been cut.
export function name(raw, length = raw.length) {
  const node = element("code", "", element("bdi", "", ...pieces(raw)));
  node.firstChild.dir = "ltr";
  if (length > raw.length) node.append(span("quiet", `… (${count(length)} bytes)`));
  if (length === 0) node.append(span("quiet", '""'));
  node.title = node.textContent;
  return node;
}
