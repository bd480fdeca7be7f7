"use strict";
// Small SVG charts in which every mark is a run. Users' text enters through textContent only.

function draw(parent, tag, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

const shorten = (text, length) => (text.length > length ? text.slice(0, length - 1) + "\u2026" : text);
const tidy = (value) => String(Number(value.toPrecision(6)));

function roundTicks(low, high) {
  const rough = (high - low) / 5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

// An axis maps a value to [0, 1] and lists its ticks as [value, label].
function axisFor(values, isSetting) {
  const distinct = [...new Set(values)];
  if (distinct.some((value) => typeof value !== "number")) {
    const names = [...new Set(distinct.map(String))].sort();
    const every = Math.ceil(names.length / 8);
    const room = Math.floor(52 / Math.min(names.length, 8));
    return {
      place: (value) => (names.indexOf(String(value)) + 0.5) / names.length,
      ticks: names.filter((_, i) => i % every === 0).map((name) => [name, shorten(name, room)]),
    };
  }
  const smallest = Math.min(...distinct), largest = Math.max(...distinct);
  const logarithmic = isSetting && smallest > 0 && largest / smallest >= 30;
  const scale = logarithmic ? Math.log10 : (value) => value;
  const margin = 0.06 * (scale(largest) - scale(smallest)) || 0.1 * Math.abs(largest) || 1;
  const low = scale(smallest) - margin, high = scale(largest) + margin;
  let ticks = roundTicks(low, high);
  if (isSetting && distinct.length <= 6) ticks = distinct;
  else if (logarithmic) ticks = ticks.filter(Number.isInteger).map((power) => 10 ** power);
  return { place: (value) => (scale(value) - low) / (high - low), ticks: ticks.map((tick) => [tick, tidy(tick)]) };
}

function frame(parent, width, xTitle, yTitle, yAxis) {
  const box = { left: 62, right: width - 10, top: 10, bottom: 205 };
  const svg = draw(parent, "svg", { viewBox: `0 0 ${width} 248`, role: "img", "aria-label": `${yTitle} against ${xTitle}` });
  const x = (share) => box.left + share * (box.right - box.left);
  const y = (value) => box.bottom - yAxis.place(value) * (box.bottom - box.top);
  for (const [tick, label] of yAxis.ticks) {
    draw(svg, "line", { x1: box.left, x2: box.right, y1: y(tick), y2: y(tick) });
    draw(svg, "text", { x: box.left - 6, y: y(tick) + 4, "text-anchor": "end" }, label);
  }
  const title = { class: "axis-title", "text-anchor": "middle" };
  draw(svg, "text", { ...title, x: x(0.5), y: 241 }, shorten(xTitle, 50));
  draw(svg, "text", { ...title, transform: "translate(12 108) rotate(-90)" }, yTitle);
  const tickBelow = (share, label) => draw(svg, "text", { x: x(share), y: box.bottom + 16, "text-anchor": "middle" }, label);
  return { svg, x, y, tickBelow };
}

function mark(svg, tag, attributes, run, tooltip) {
  const element = draw(svg, tag, { ...attributes, class: run === 0 ? "run winner" : "run", "data-run": run });
  draw(element, "title", {}, tooltip);
}

function scatterChart(parent, names, xTitle, xs, yTitle, ys, isSetting) {
  const runs = names.map((_, run) => run).filter((run) => xs[run] !== null && ys[run] !== null);
  if (!runs.length) return;
  const xAxis = axisFor(runs.map((run) => xs[run]), isSetting);
  const { svg, x, y, tickBelow } = frame(parent, 380, xTitle, yTitle, axisFor(runs.map((run) => ys[run]), false));
  for (const [tick, label] of xAxis.ticks) tickBelow(xAxis.place(tick), label);
  for (const run of runs.reverse()) {
    mark(svg, "circle", { cx: x(xAxis.place(xs[run])), cy: y(ys[run]), r: 4.5 }, run, `${names[run]}: ${tidy(ys[run])}`);
  }
}

function weightChart(parent, names, weights) {
  const top = 1.05 * Math.max(...weights), count = names.length;
  const yAxis = { place: (value) => value / top, ticks: roundTicks(0, top).map((tick) => [tick, tidy(tick)]) };
  const { svg, x, y, tickBelow } = frame(parent, 760, "runs, best first", "fusion weight", yAxis);
  weights.forEach((weight, run) => {
    const bar = { x: x((run + 0.1) / count), width: x(0.8 / count) - x(0), y: y(weight), height: y(0) - y(weight) };
    mark(svg, "rect", bar, run, `${names[run]}: ${tidy(weight)}`);
    if (run % Math.ceil(count / 25) === 0) tickBelow((run + 0.5) / count, run + 1);
  });
  draw(svg, "line", { class: "even", x1: x(0), x2: x(1), y1: y(1 / count), y2: y(1 / count) });
}
