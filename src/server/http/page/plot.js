// A plot of recent samples, under a reading that follows the pointer.

import { age, clock, element } from "./text.js";

const HEIGHT = 140, TOP = 8, BOTTOM = HEIGHT - 18, LEFT = 50;
const SHORTEST_MS = 10_000, GAP_MS = 5000;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

// ---- Scales. Each takes the greatest value, and gives three marks and a value's share of the height.

export const upTo = (top) => () => ({ marks: [0, top / 2, top], share: (value) => value / top });

// The top is a round figure in units of which each is `step` times the last. So is its half.
export const linear = (step) => (most) => {
  const unit = step ** Math.floor(Math.log(Math.max(most, 1)) / Math.log(step));
  const decade = unit * 10 ** Math.floor(Math.log10(Math.max(most / unit, 1)));
  return upTo(decade * [1, 2, 3, 4, 6, 8, 10].find((times) => times * decade >= most))();
};

// For times, where one spike would flatten all else.
export const logarithmic = (least) => (most) => {
  const decades = 2 * Math.max(Math.ceil(Math.log10(most / least) / 2), 1);
  return {
    marks: [0, decades / 2, decades].map((power) => least * 10 ** power),
    share: (value) => Math.max(Math.log10(value / least), 0) / decades,
  };
};

// ---- Drawing

// A line breaks where there was nothing to measure, or nothing was measured.
function runs(samples, field) {
  const all = [];
  samples.forEach((sample, index) => {
    const before = samples[index - 1];
    if (sample[field] === null) return;
    if (!before || before[field] === null || sample.time - before.time > GAP_MS) all.push([]);
    all.at(-1).push(sample);
  });
  return all;
}

export class Plot {
  // `fields` has the main line first. `detail` gives the words beside a sample's reading.
  constructor({ fields, format, scale, detail }) {
    Object.assign(this, { fields, format, scale, detail });
    this.reading = element("p", "reading");
    this.svg = shape("svg", { role: "img", "aria-label": "The last minutes" });
    this.svg.onpointermove = (event) => this.point(event.clientX - this.svg.getBoundingClientRect().x);
    this.svg.onpointerleave = () => this.point(undefined);
    new ResizeObserver(() => this.draw()).observe(this.svg);
  }

  show(body, samples, info) {
    Object.assign(this, { samples, info });
    if (this.svg.parentNode !== body) body.replaceChildren(this.reading, this.svg);
    this.draw();
  }

  point(x) {
    this.pointerX = x;
    this.draw();
  }

  draw() {
    const { samples, fields } = this;
    if (!samples?.length) return;
    const right = this.svg.clientWidth, end = samples.at(-1).time;
    const spanMs = Math.max(end - samples[0].time, SHORTEST_MS);
    const values = samples.flatMap((sample) => fields.map((field) => sample[field] ?? 0));
    const { marks, share } = this.scale(Math.max(...values));
    const x = (time) => right - ((end - time) / spanMs) * (right - LEFT);
    const y = (value) => BOTTOM - share(value) * (BOTTOM - TOP);

    this.svg.replaceChildren(
      ...marks.flatMap((value) => [
        shape("path", { class: "grid", d: `M${LEFT} ${y(value) + 0.5}H${right}` }),
        shape("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, this.format(value)),
      ]),
      shape("text", { x: LEFT, y: HEIGHT - 3 }, `${age(Math.round(spanMs / 10_000) * 10)} ago`),
      shape("text", { x: right, y: HEIGHT - 3, "text-anchor": "end" }, "now"),
      ...fields.flatMap((field) => this.lines(field, x, y)),
    );
    this.read(x);
  }

  lines(field, x, y) {
    const isMain = field === this.fields[0];
    return runs(this.samples, field).flatMap((run) => {
      const d = `M${run.map((sample) => `${x(sample.time)} ${y(sample[field])}`).join("L")}h0`;
      const line = shape("path", { class: isMain ? "line" : "line second", d });
      const area = shape("path", { class: "area", d: `${d}V${BOTTOM}H${x(run[0].time)}z` });
      return isMain ? [area, line] : [line];
    });
  }

  read(x) {
    const isPointing = this.pointerX !== undefined;
    const sample = this.samples.find(({ time }) => x(time) >= this.pointerX) ?? this.samples.at(-1);
    const value = sample[this.fields[0]];
    if (isPointing) {
      this.svg.append(shape("path", { class: "cursor", d: `M${x(sample.time)} ${TOP}V${BOTTOM}` }));
    }
    this.reading.replaceChildren(
      element("b", "", value === null ? "–" : this.format(value)),
      isPointing ? `at ${clock(sample.time)}` : this.detail(sample, this.info),
    );
  }
}
