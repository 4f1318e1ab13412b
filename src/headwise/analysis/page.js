"use strict";
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const COLOURS = ["#0b69b7", "#c8431b", "#12805c", "#8e44ad", "#b0307a", "#55606e"];
const [INK, QUIET, GRID, GAP, PREDICTED] = ["#1d2430", "#5b6573", "#e3e7ec", "#d5dae1", "#e9b000"];
const PANELS = [
  ["yaw_deg", "yaw (°)"], ["pitch_deg", "pitch (°)"], ["roll_deg", "roll (°)"],
  ["x_mm", "x (mm)"], ["y_mm", "y (mm)"], ["z_mm", "z (mm)"],
];
const [LEFT, RIGHT, STRIP, SPACE, MOST_EVENTS] = [84, 8, 30, 12, 200];

function unpack(text, Kind) {
  if (Uint8Array.fromBase64) return new Kind(Uint8Array.fromBase64(text).buffer);
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Kind(bytes.buffer);
}

const people = data.people.map((person, index) => ({
  ...person,
  colour: COLOURS[index % COLOURS.length],
  time: unpack(person.time, Float64Array),
  measured: unpack(person.measured, Uint8Array),
  joined: unpack(person.joined, Uint8Array),
  values: Object.fromEntries(Object.entries(person.values).map(([k, text]) => [k, unpack(text, Float32Array)])),
}));
[...people].sort((a, b) => b.figures.frames_measured - a.figures.frames_measured)
  .forEach((person, rank) => (person.shown = rank < 4));
const shown = () => people.filter((person) => person.shown);
const panels = PANELS.filter(([key]) => people.some((person) => person.values[key].some(Number.isFinite)));
const whole = [data.start, data.end + data.step];
let view = whole;

const fixed = (value, digits, unit = "") => (Number.isFinite(value) ? value.toFixed(digits) + unit : "–");

function clock(seconds, digits) {
  const rounded = Number(Math.abs(seconds).toFixed(digits)), minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  const head = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}`;
  return `${seconds < 0 ? "-" : ""}${head}:${rest}`;
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

const tableRow = (...cells) => element("tr", ...cells.map((cell) => element("td", cell)));

/** The first index whose time is not before `seconds`. */
function search(times, seconds) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] < seconds) low = middle + 1;
    else high = middle;
  }
  return low;
}

const inView = ({ time }, margin) =>
  [Math.max(search(time, view[0]) - margin, 0), Math.min(search(time, view[1]) + margin, time.length)];

const isInView = (event) => event.end_s >= view[0] && event.start_s <= view[1];

/** Round values from low to high, at least `least` apart. */
function ticks(low, high, least, steps) {
  const unit = 10 ** Math.floor(Math.log10(least));
  const step = [...(steps ?? []), unit, 2 * unit, 5 * unit, 10 * unit].find((each) => each >= least);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function pen(canvas, width, height) {
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  canvas.style.height = `${height}px`;
  const g = canvas.getContext("2d");
  g.scale(devicePixelRatio, devicePixelRatio);
  [g.font, g.textBaseline, g.lineJoin] = ["12px system-ui, sans-serif", "middle", "round"];
  return g;
}

function write(g, text, x, y, align, colour = QUIET) {
  [g.textAlign, g.fillStyle] = [align, colour];
  g.fillText(text, x, y);
}

function box(g, colour, ...rectangle) {
  g.fillStyle = colour;
  g.fillRect(...rectangle);
}

const plotWidth = () => Math.max($("traces").clientWidth - LEFT - RIGHT, 50);
const timeAt = (x) => view[0] + ((x - LEFT) / plotWidth()) * (view[1] - view[0]);

/** A person's measured values in view, merged to one entry for each pixel column, so that no peak is lost. */
function columns(person, key, toX) {
  const values = person.values[key], sd = key.endsWith("_deg") ? person.values.rotation_sd_deg : null, merged = [];
  let last = null;
  for (let [i, stop] = inView(person, 1); i < stop; i++) {
    const value = values[i];
    if (!person.measured[i] || !Number.isFinite(value)) continue;
    const x = toX(person.time[i]), error = (sd && sd[i]) || 0;
    if (last === null || Math.floor(x) !== Math.floor(last.x)) {
      const linked = person.joined[i] && person.measured[i - 1] && !(sd && Math.abs(value - values[i - 1]) > 180);
      merged.push((last = { x, first: value, last: value, low: value, high: value, floor: value, ceiling: value, linked }));
    }
    last.last = value;
    last.low = Math.min(last.low, value);
    last.high = Math.max(last.high, value);
    last.floor = Math.min(last.floor, value - error);
    last.ceiling = Math.max(last.ceiling, value + error);
  }
  return merged;
}

function drawTrace(g, merged, colour, toY) {
  const [line, band] = [new Path2D(), new Path2D()];
  for (let start = 0, stop = 1; start < merged.length; start = stop++) {
    while (stop < merged.length && merged[stop].linked) stop++;
    const run = merged.slice(start, stop);
    line.moveTo(run[0].x - 0.5, toY(run[0].first));
    band.moveTo(run[0].x, toY(run[0].ceiling));
    for (const c of run) {
      for (const value of [c.first, c.low, c.high, c.last]) line.lineTo(c.x, toY(value));
      band.lineTo(c.x, toY(c.ceiling));
    }
    for (const c of run.reverse()) band.lineTo(c.x, toY(c.floor));
  }
  // A line of one device pixel is drawn many times faster than a wider one.
  const dense = merged.filter((c) => c.high > c.low).length > 100;
  [g.fillStyle, g.strokeStyle, g.lineWidth] = [`${colour}26`, colour, dense ? 1 / devicePixelRatio : 1.4];
  g.fill(band);
  g.stroke(line);
}

/** Calls back with the left edge and width of each gap in view, at least a pixel wide however short. */
function eachGap(person, toX, action) {
  const [start, stop] = inView(person, 1), { time } = person;
  const gap = (from, to) => to > from + 1e-3 && action(toX(from), Math.max(toX(to) - toX(from), 1));
  if (!time.length) return gap(...view);
  gap(whole[0], time[0]);
  gap(time.at(-1) + data.step, whole[1]);
  for (let i = start + 1; i < stop; i++) if (!person.joined[i]) gap(time[i - 1] + data.step, time[i]);
}

function clipped(g, top, width, height, action) {
  g.save();
  g.beginPath();
  g.rect(LEFT, top, width, height);
  g.clip();
  action();
  g.restore();
}

function drawStrip(g, person, top, width, toX) {
  const name = person.name.length > 11 ? `${person.name.slice(0, 10)}…` : person.name;
  write(g, name, LEFT - 8, top + 18, "right", person.colour);
  clipped(g, top, width, STRIP, () => {
    box(g, person.colour, LEFT, top + 14, width, 8);
    eachGap(person, toX, (x, across) => box(g, GAP, x, top + 14, across, 8));
    const frame = Math.max(toX(view[0] + data.step) - LEFT, 1);
    for (let [i, stop] = inView(person, 1); i < stop; i++)
      if (!person.measured[i]) box(g, PREDICTED, toX(person.time[i]), top + 14, frame, 8);
    const events = person.gestures.filter(isInView);
    for (const event of events) {
      const [x, nod] = [toX((event.start_s + event.end_s) / 2), event.kind === "nod"];
      if (events.length > width / 20) box(g, INK, x, top + (nod ? 2 : 8), 1, 5);
      else write(g, nod ? "▼" : "◆", x, top + 7, "center", INK);
    }
  });
}

function drawPanel(g, [key, label], top, width, height, toX, times) {
  const traces = shown().map((person) => [person, columns(person, key, toX)]);
  let [low, high] = [Infinity, -Infinity];
  for (const c of traces.flatMap(([, merged]) => merged)) [low, high] = [Math.min(low, c.floor), Math.max(high, c.ceiling)];
  const [middle, half] = low <= high ? [(low + high) / 2, Math.max((high - low) * 0.55, 5)] : [0, 5];
  const toY = (value) => top + height / 2 - ((value - middle) / half) * (height / 2);
  box(g, "#fafbfc", LEFT, top, width, height);
  for (const seconds of times) box(g, GRID, Math.round(toX(seconds)), top, 1, height);
  for (const value of low <= high ? ticks(middle - half, middle + half, (36 * half) / height) : []) {
    box(g, GRID, LEFT, Math.round(toY(value)), width, 1);
    write(g, value.toFixed(0), LEFT - 8, toY(value), "right");
  }
  g.save();
  g.translate(20, top + height / 2);
  g.rotate(-Math.PI / 2);
  write(g, label, 0, 0, "center", INK);
  g.restore();
  clipped(g, top, width, height, () => {
    if (traces.length === 1) eachGap(traces[0][0], toX, (x, across) => box(g, `${GAP}90`, x, top, across, height));
    for (const [person, merged] of traces) drawTrace(g, merged, person.colour, toY);
  });
}

function drawTraces() {
  const width = plotWidth(), span = view[1] - view[0], toX = (seconds) => LEFT + ((seconds - view[0]) / span) * width;
  const heights = panels.map(([key]) => (key.endsWith("_deg") ? 104 : 68));
  const total = heights.reduce((sum, height) => sum + height + SPACE, shown().length * STRIP + 16);
  const g = pen($("traces"), width + LEFT + RIGHT, total), least = (span * 90) / width;
  const times = ticks(...view, least, least > 10 ? [15, 30, 60, 120, 300, 600, 900, 1800, 3600] : null);
  shown().forEach((person, index) => drawStrip(g, person, index * STRIP, width, toX));
  let top = shown().length * STRIP;
  panels.forEach((panel, index) => {
    drawPanel(g, panel, top, width, heights[index], toX, times);
    top += heights[index] + SPACE;
  });
  for (const seconds of times.filter((each) => toX(each) < LEFT + width - 16))
    write(g, clock(seconds, least > 0.5 ? 0 : least > 0.05 ? 1 : 2), toX(seconds), top + 2, "center");
}

function pointingMap(person) {
  const [side, edge, cells] = [240, 40, 48], canvas = element("canvas"), g = pen(canvas, side + edge + 12, side + 60);
  const { yaw_deg: yaw, pitch_deg: pitch } = person.values, counts = new Uint32Array(cells * cells);
  const widest = person.widest ??= yaw.reduce((most, each, i) => Math.max(most, Math.abs(each) || 0, Math.abs(pitch[i]) || 0), 0);
  const reach = [30, 60, 90, 120].find((each) => each > widest) ?? 180;
  const place = (degrees) => (reach - degrees) / (2 * reach), cell = (d) => Math.min(Math.floor(place(d) * cells), cells - 1);
  for (let [i, stop] = inView(person, 0); i < stop; i++) if (person.measured[i]) counts[cell(pitch[i]) * cells + cell(yaw[i])]++;
  box(g, "#fafbfc", edge, 22, side, side);
  for (const degrees of [-3, -2, -1, 0, 1, 2, 3].map((third) => (third * reach) / 3)) {
    const at = Math.round(place(degrees) * side), colour = degrees ? GRID : "#aab2bd";
    box(g, colour, edge + at, 22, 1, side);
    box(g, colour, edge, 22 + at, side, 1);
    write(g, degrees, edge + at, side + 33, "center");
    write(g, degrees, edge - 5, 22 + at, "right");
  }
  write(g, "pitch (°)", 0, 7, "left", INK);
  write(g, "yaw (°)", edge + side / 2, side + 50, "center", INK);
  write(g, person.name.slice(0, 28), edge + side, 7, "right", person.colour);
  const most = Math.max(...counts), size = side / cells;
  counts.forEach((count, index) => {
    g.globalAlpha = count && 0.12 + 0.88 * Math.sqrt(count / most);
    box(g, person.colour, edge + (index % cells) * size, 22 + Math.floor(index / cells) * size, size, size);
  });
  Object.assign(canvas, { role: "img", ariaLabel: `Yaw and pitch of ${person.name}` });
  return canvas;
}

function listEvents() {
  const events = shown().flatMap((person) => person.gestures.map((event) => ({ ...event, name: person.name })))
    .filter(isInView).sort((a, b) => a.start_s - b.start_s);
  $("events").replaceChildren(...events.slice(0, MOST_EVENTS).map((event) => {
    const button = element("button", clock(event.start_s, 1));
    button.onclick = () => {
      zoomTo(event.start_s - 2, event.end_s + 2);
      $("plot").scrollIntoView({ block: "nearest" });
    };
    return tableRow(button, event.name, event.kind, event.strokes, fixed(event.amplitude_deg, 0, "°"));
  }));
  $("more").textContent = events.length > MOST_EVENTS
    ? `The first ${MOST_EVENTS} of ${events.length}; zoom in for the others.` : `${events.length} in the stretch shown.`;
}

function draw() {
  drawTraces();
  $("maps").replaceChildren(...shown().map(pointingMap));
  listEvents();
  $("span").textContent = `${clock(view[0], 1)} to ${clock(view[1], 1)}`;
}

function zoomTo(from, to) {
  const span = Math.min(Math.max(to - from, 10 * data.step), whole[1] - whole[0]);
  const start = Math.min(Math.max((from + to - span) / 2, whole[0]), whole[1] - span);
  view = [start, start + span];
  draw();
}

const zoomBy = (factor, about = (view[0] + view[1]) / 2) => zoomTo(...view.map((end) => about + (end - about) * factor));
const panBy = (share) => zoomTo(...view.map((end) => end + share * (view[1] - view[0])));

function showReadout({ offsetX, offsetY }) {
  const seconds = timeAt(offsetX), readout = $("readout");
  const lines = shown().map((person) => {
    const i = search(person.time, seconds - data.step / 2);
    if (!(person.time[i] < seconds + data.step)) return `${person.name}: not seen`;
    const angles = panels.map(([key]) => `${key.split("_")[0]} ${fixed(person.values[key][i], 1)}`).join("  ");
    return `${person.name}: ${person.measured[i] ? angles : "predicted"}`;
  });
  [readout.textContent, readout.hidden] = [[clock(seconds, 2), ...lines].join("\n"), offsetX < LEFT];
  const left = Math.max(Math.min(offsetX + 14, $("plot").clientWidth - readout.offsetWidth), 0);
  Object.assign(readout.style, { left: `${left}px`, top: `${offsetY + 16}px` });
}

function listen() {
  const canvas = $("traces"), band = $("band");
  let dragged = null;
  canvas.onpointerdown = (event) => {
    dragged = event.offsetX;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const [a, b] = [dragged ?? event.offsetX, event.offsetX];
    Object.assign(band.style, { left: `${Math.min(a, b)}px`, width: `${Math.abs(a - b) + 1}px` });
    band.hidden = false;
    showReadout(event);
  };
  canvas.onpointerup = ({ offsetX }) => {
    if (dragged !== null && Math.abs(offsetX - dragged) > 4)
      zoomTo(timeAt(Math.min(dragged, offsetX)), timeAt(Math.max(dragged, offsetX)));
    canvas.onpointerleave();
  };
  canvas.onpointerleave = canvas.onpointercancel = () => ([dragged, band.hidden, $("readout").hidden] = [null, true, true]);
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomBy(event.deltaY > 0 ? 1.25 : 0.8, timeAt(event.offsetX));
  }, { passive: false });
  canvas.ondblclick = $("all").onclick = () => zoomTo(...whole);
  [$("in").onclick, $("out").onclick] = [() => zoomBy(0.5), () => zoomBy(2)];
  [$("earlier").onclick, $("later").onclick] = [() => panBy(-0.5), () => panBy(0.5)];
  window.onresize = draw;
}

function summaryRow(person) {
  const f = person.figures, tick = Object.assign(element("input"), { type: "checkbox", checked: person.shown });
  const label = element("label", tick, person.name);
  label.style.color = tick.style.accentColor = person.colour;
  tick.onchange = () => {
    person.shown = tick.checked;
    draw();
  };
  const rate = (kind) => (kind in f ? `${fixed(f[`${kind}_per_min`], 1)} (${f[kind]})` : "–");
  const facing = "facing_s" in f ? `${clock(f.facing_s, 1)}, ${fixed(100 * f.facing_share, 0, "%")}` : "–";
  const ranges = [f.yaw_range_deg, f.pitch_range_deg, f.roll_range_deg].map((range) => fixed(range, 1, "°"));
  return tableRow(label, fixed(100 * f.measured_share, 1, "%"), clock(f.measured_s, 1), ...ranges,
    fixed(f.speed_mean_deg_s, 1, "°/s"), facing, rate("nods"), rate("shakes"));
}

document.title = $("title").textContent = data.title;
$("notes").textContent = data.notes.join(" · ");
$("facing").textContent = data.facingDeg;
$("summary").append(...(people.length ? people.map(summaryRow) : [tableRow("No head was found.")]));
listen();
draw();
document.body.dataset.ready = "true";
