// Small SVG charts. Users' text enters through textContent only.

const CHART_HEIGHT = 240;
const LETTER_WIDTH = 7.5;

function draw(parent, tag, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

function append(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const shorten = (text, length) => (text.length > length ? text.slice(0, Math.max(length - 1, 1)) + "\u2026" : text);
const tidy = (value) => String(Number(value.toPrecision(4)));

// An empty chart as wide as its place. A mark's name shows below it on pointing, touch and focus.
function chart(figure, height, title) {
  const width = figure.clientWidth;
  const size = { width, height, viewBox: `0 0 ${width} ${height}` };
  const svg = draw(figure, "svg", { ...size, role: "group", "aria-label": title });
  const readout = append(figure, "p", { className: "readout on-screen" });
  for (const type of ["pointerover", "click", "focusin"]) {
    figure.addEventListener(type, (event) => {
      const target = event.target.closest(".mark");
      if (target) readout.textContent = target.getAttribute("aria-label");
    });
  }
  figure.addEventListener("keydown", (event) => stepThroughMarks(svg, event));
  return { svg, width };
}

// Tab stops once in each chart, and the arrow keys go on from there.
function stepThroughMarks(svg, event) {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  const marks = [...svg.querySelectorAll(".mark")].sort((a, b) => a.dataset.turn - b.dataset.turn);
  const next = marks[marks.indexOf(event.target) + step];
  if (!next) return;
  event.preventDefault();
  next.focus();
}

// `turn` is the mark's place in the order of the arrow keys.
function mark(svg, turn, label, attributes) {
  const access = { tabindex: turn === 0 ? 0 : -1, role: "img", "aria-label": label, "data-turn": turn };
  return draw(svg, "g", { ...access, ...attributes, class: `mark ${attributes.class}` });
}

function roundTicks(low, high) {
  const rough = (high - low) / 5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

// Between two powers of ten. A short axis has ticks inside each decade, and a long one skips some.
function logarithmicTicks(low, high) {
  const factors = high - low < 2 ? [1, 2, 5] : high - low < 3 ? [1, 3] : [1];
  const powers = Array.from({ length: Math.ceil(high) - Math.floor(low) }, (_, step) => Math.floor(low) + step);
  return powers
    .filter((power) => power % Math.ceil((high - low) / 5) === 0)
    .flatMap((power) => factors.map((factor) => factor * 10 ** power))
    .filter((tick) => low <= Math.log10(tick) && Math.log10(tick) <= high);
}

// An axis maps a value to [0, 1] and lists its ticks as [value, label].
function numberAxis(values, isLogarithmic = false) {
  const scale = isLogarithmic ? Math.log10 : (value) => value;
  const smallest = scale(Math.min(...values));
  const largest = scale(Math.max(...values));
  const margin = 0.06 * (largest - smallest) || 0.1 * Math.abs(largest) || 1;
  const low = smallest - margin;
  const high = largest + margin;
  let ticks = roundTicks(low, high);
  if (isLogarithmic) ticks = logarithmicTicks(low, high);
  if (values.every(Number.isInteger)) ticks = ticks.filter(Number.isInteger);
  const label = (tick) => String(Number(tick.toPrecision(8)));
  return { place: (value) => (scale(value) - low) / (high - low), ticks: ticks.map((tick) => [tick, label(tick)]) };
}

// Names are never cut here. Where they would collide, some are left out, and a mark's readout tells its own.
function categoryAxis(names, width) {
  const widest = 12 + LETTER_WIDTH * Math.max(...names.map((name) => name.length));
  const every = Math.ceil(names.length / Math.max(Math.floor(width / widest), 1));
  const ticks = names.map((name, position) => [position, name]).filter(([position]) => position % every === 0);
  return { place: (position) => (position + 0.5) / names.length, ticks };
}

// A chart with axes. `makeXAxis` is given the width that is left for it.
function frame(figure, xTitle, makeXAxis, yTitle, yAxis) {
  const { svg, width } = chart(figure, CHART_HEIGHT, `${yTitle} against ${xTitle}`);
  const left = 26 + LETTER_WIDTH * Math.max(...yAxis.ticks.map(([, label]) => label.length), 1);
  const right = width - 12;
  const top = 8;
  const bottom = CHART_HEIGHT - 42;
  const xAxis = makeXAxis(right - left);
  const x = (value) => left + xAxis.place(value) * (right - left);
  const y = (value) => bottom - yAxis.place(value) * (bottom - top);
  for (const [tick, label] of yAxis.ticks) {
    draw(svg, "line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) });
    draw(svg, "text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, label);
  }
  for (const [tick, label] of xAxis.ticks) {
    draw(svg, "text", { x: x(tick), y: bottom + 17, "text-anchor": "middle" }, label);
  }
  const title = { class: "axis-title", "text-anchor": "middle" };
  const room = Math.floor((right - left) / LETTER_WIDTH);
  draw(svg, "text", { ...title, x: (left + right) / 2, y: CHART_HEIGHT - 5 }, shorten(xTitle, room));
  draw(svg, "text", { ...title, transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }, yTitle);
  return { svg, x, y };
}

// `points` are best first, each { run, name, kind, x, y, low, high }. `across` is { name, categories, labels, is_logarithmic }.
function scatterChart(figure, points, across, yTitle) {
  const shown = points.filter((point) => point.x !== null && point.y !== null);
  if (!shown.length) return;
  const hasInterval = (point) => Number.isFinite(point.low) && Number.isFinite(point.high);
  const heights = shown.flatMap((point) => (hasInterval(point) ? [point.y, point.low, point.high] : [point.y]));
  const isText = across.categories.length > 0;
  const makeXAxis = (width) =>
    isText ? categoryAxis(across.labels, width) : numberAxis(shown.map((point) => point.x), across.is_logarithmic);
  const { svg, x, y } = frame(figure, across.name, makeXAxis, yTitle, numberAxis(heights));
  // The best is drawn last, so that it lies on top.
  for (const [turn, point] of [...shown.entries()].reverse()) {
    const twins = shown.filter((other) => other.x === point.x);
    // Runs with the same value step aside, to the right and left in turn.
    const place = twins.indexOf(point);
    const aside = Math.ceil(place / 2) * (place % 2 ? 1 : -1) * Math.min(5, 30 / twins.length);
    const cx = x(point.x) + aside;
    const cy = y(point.y);
    const value = isText ? across.categories[point.x] : tidy(point.x);
    const label = `${point.name}: ${across.name} ${value}, ${yTitle} ${tidy(point.y)}`;
    const group = mark(svg, turn, label, { class: `run ${point.kind}`, "data-run": point.run });
    if (hasInterval(point)) draw(group, "line", { x1: cx, x2: cx, y1: y(point.low), y2: y(point.high) });
    draw(group, "circle", { class: "reach", cx, cy, r: 9 });
    if (point.kind === "winner") draw(group, "path", { class: "shape", d: `M${cx} ${cy - 6}l6 6l-6 6l-6 -6z` });
    else draw(group, "circle", { class: "shape", cx, cy, r: 4 });
  }
}

// `points` are as for scatterChart, with the weight as y.
function weightChart(figure, points) {
  const top = 1.05 * Math.max(...points.map((point) => point.y));
  const yAxis = { place: (value) => value / top, ticks: roundTicks(0, top).map((tick) => [tick, tidy(tick)]) };
  const makeXAxis = (width) => categoryAxis(points.map((_, turn) => String(turn + 1)), width);
  const { svg, x, y } = frame(figure, "runs, best first", makeXAxis, "fusion weight", yAxis);
  const width = Math.min(0.7 * (x(1) - x(0)), 40);
  points.forEach((point, turn) => {
    if (point.y === null) return;
    const label = `${point.name}: fusion weight ${tidy(point.y)}`;
    const group = mark(svg, turn, label, { class: `run ${point.kind}`, "data-run": point.run });
    draw(group, "rect", { class: "shape", x: x(turn) - width / 2, width, y: y(point.y), height: y(0) - y(point.y) });
  });
  const even = y(1 / points.filter((point) => point.y !== null).length);
  draw(svg, "line", { class: "even", x1: x(-0.5), x2: x(points.length - 0.5), y1: even, y2: even });
}

// `levels` are those of drawing.py: a node is [name, size, colour, place, label], a link [source, target, size, share].
function treeChart(figure, levels, numberOf) {
  const mostNodes = Math.max(...levels.map((level) => level.nodes.length));
  const largest = Math.max(...levels.flatMap((level) => level.nodes.map(([, size]) => size)));
  const top = 28;
  const height = Math.min(Math.max(26 * mostNodes, 200), Math.max(500, 12 * mostNodes));
  const { svg, width } = chart(figure, top + height, "How the clusters split");
  const step = width / levels.length;
  const widest = Math.min(24, step / 2, (1.1 * height) / mostNodes);
  const x = (column) => (column + 0.4) * step;
  const y = ([, , , place]) => top + place * height;
  const bestColumn = levels.findIndex((level) => level.is_best);
  draw(svg, "rect", { class: "band", x: bestColumn * step, width: step, y: 0, height: top + height, rx: 6 });
  levels.forEach((level, column) => {
    const title = step > 56 ? `K = ${level.n_clusters}` : level.n_clusters;
    draw(svg, "text", { class: "axis-title", x: (column + 0.5) * step, y: 18, "text-anchor": "middle" }, title);
    for (const [source, target, size, share] of level.links) {
      const start = y(levels[column - 1].nodes[source]);
      const end = y(level.nodes[target]);
      const middle = x(column - 0.5);
      draw(svg, "path", {
        class: "link",
        d: `M${x(column - 1)} ${start}C${middle} ${start} ${middle} ${end} ${x(column)} ${end}`,
        "stroke-width": Math.max((0.6 * widest * size) / largest, 0.7),
        "stroke-opacity": 0.08 + 0.35 * share,
      });
    }
  });
  let turn = 0;
  levels.forEach((level, column) => {
    for (const node of level.nodes) {
      const [name, size, colour, , short] = node;
      const r = Math.max((widest / 2) * Math.sqrt(size / largest), 2.5);
      const label = `${level.run}: cluster ${name}, ${size.toLocaleString("en")} samples`;
      const group = mark(svg, turn++, label, { class: "node", role: "button", "data-colouring": numberOf(level.run), "data-name": name });
      draw(group, "circle", { class: "reach", cx: x(column), cy: y(node), r: Math.max(r, 8) });
      draw(group, "circle", { class: "shape", cx: x(column), cy: y(node), r, fill: colour });
      if (height / level.nodes.length >= 12 && short.length <= Math.max((0.8 * step - r) / LETTER_WIDTH, 3)) {
        draw(group, "text", { x: x(column) + r + 2, y: y(node) - 1 }, short);
      }
    }
  });
}
