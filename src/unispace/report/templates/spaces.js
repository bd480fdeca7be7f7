// The samples' positions on a canvas, with a legend. The data are those of `_sample_data` in page.py.

const MOST_KEYS = 120;
const MARGIN = 0.045;
const REACH = 20;

// From a coordinate in [0, 1] to a share of the plot's side.
const inset = (coordinate) => MARGIN + coordinate * (1 - 2 * MARGIN);

function shade(share) {
  const { scale } = data;
  const position = share * (scale.length - 1);
  const step = Math.min(Math.floor(position), scale.length - 2);
  const channel = (colour, i) => parseInt(colour.slice(1 + 2 * i, 3 + 2 * i), 16);
  const mixed = (i) => channel(scale[step], i) + (position - step) * (channel(scale[step + 1], i) - channel(scale[step], i));
  return `rgb(${[0, 1, 2].map(mixed).join(" ")})`;
}

// Each code's colour. The data's own follow the chosen run, so under another winner the clusters are matched anew.
function coloursOf(number, winner) {
  const { range, colours, isPartition } = data.colourings[number];
  if (range) return [...Array.from({ length: SHADES }, (_, code) => shade(code / (SHADES - 1))), data.palette[0]];
  if (winner === 0 || !isPartition) return colours.map((colour) => data.palette[colour]);
  const model = data.winners[winner].colours;
  const matched = colours.map((colour) => (colour === 0 ? 0 : null));
  const taken = new Set([0]);
  for (const { from, to } of overlaps(number, winner)) {
    if (matched[from] !== null || (taken.has(model[to]) && number !== winner)) continue;
    matched[from] = model[to];
    taken.add(model[to]);
  }
  const spare = [...data.palette.keys()].filter((colour) => !taken.has(colour));
  return matched.map((colour, code) => data.palette[colour ?? spare.shift() ?? colours[code]]);
}

class SpacePanel {
  // `shownColourings` gives the colourings of both panels, for a sample's tip.
  constructor(select, shownColourings) {
    const figure = select.closest("figure");
    const coordinates = unpack(data.space.points, 2 * data.nPoints);
    this.select = select;
    this.shownColourings = shownColourings;
    this.canvas = figure.querySelector("canvas");
    this.names = figure.querySelector(".names");
    this.legend = figure.querySelector(".legend");
    this.tip = figure.querySelector(".tip");
    this.ring = figure.querySelector(".ring");
    this.x = (point) => inset(coordinates[2 * point] / 65535);
    this.y = (point) => inset(1 - coordinates[2 * point + 1] / 65535);
    for (const type of ["pointermove", "click"]) this.canvas.addEventListener(type, (event) => this.nameNearest(event));
    this.canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.nameSample(null));
  }

  show(number, winner) {
    this.number = number;
    this.colouring = data.colourings[number];
    this.colours = coloursOf(number, winner);
    this.select.value = number;
    this.select.title = titleOf(number);
    this.canvas.setAttribute("aria-label", `The samples in the ${data.space.name}, coloured by ${titleOf(number)}`);
    this.legend.replaceChildren();
    if (this.colouring.range) this.drawScale();
    else this.drawKeys();
    this.drawNames();
  }

  // With a set of selected points, the others fade.
  drawPoints(selected) {
    this.selected = selected;
    this.nameSample(null);
    const context = this.canvas.getContext("2d");
    const side = this.canvas.width;
    const codes = codesOf(this.number);
    const radius = Math.min(9, Math.max(2, 210 / Math.sqrt(codes.length)));
    context.clearRect(0, 0, side, side);
    for (const inFront of [false, true]) {
      for (const turn of allPoints) {
        // Steps of a large prime visit every point once, mixed, so that the input's last batch does not lie on top.
        const point = (turn * 1000003) % codes.length;
        if ((selected?.has(point) ?? true) !== inFront) continue;
        context.fillStyle = inFront ? this.colours[codes[point]] : "#88888828";
        context.beginPath();
        context.arc(side * this.x(point), side * this.y(point), radius, 0, 2 * Math.PI);
        context.fill();
      }
    }
  }

  drawKeys() {
    const { names } = this.colouring;
    names.slice(0, MOST_KEYS).forEach((name, code) => appendGroupButton(this.legend, this.number, name, this.colours[code]));
    if (names.length > MOST_KEYS) this.legend.append(`and ${names.length - MOST_KEYS} more`);
  }

  drawScale() {
    const [low, high] = this.colouring.range;
    this.legend.append(tidy(low));
    append(this.legend, "span", { className: "scale" }).style.background = `linear-gradient(to right, ${data.scale})`;
    this.legend.append(tidy(high));
  }

  // Names on the clusters spare the reader from telling colours apart. One that would cover another is left out.
  drawNames() {
    const side = this.canvas.clientWidth;
    const written = [];
    this.names.replaceChildren();
    for (const [code, x, y, name] of this.colouring.labels ?? []) {
      const reach = (LETTER_WIDTH * name.length + 6) / 2 / side;
      const covers = (other) => Math.abs(other.x - x) < other.reach + reach && Math.abs(other.y - y) < 16 / side;
      if (isNoise(this.number, code) || written.some(covers)) continue;
      written.push({ x, y, reach });
      const label = append(this.names, "span", { textContent: name });
      label.style.left = `${100 * Math.min(Math.max(inset(x), reach), 1 - reach)}%`;
      label.style.top = `${100 * inset(1 - y)}%`;
    }
  }

  // A selected point is preferred to a faded one.
  nameNearest(event) {
    const { left, top, width } = this.canvas.getBoundingClientRect();
    const distance = (point) => Math.hypot(left + width * this.x(point) - event.clientX, top + width * this.y(point) - event.clientY);
    const near = allPoints.filter((point) => distance(point) < REACH).sort((a, b) => distance(a) - distance(b));
    this.nameSample(near.find((point) => this.selected?.has(point)) ?? near[0] ?? null);
  }

  // The tip stands above or below its point, whichever side has more room.
  nameSample(point) {
    this.tip.hidden = this.ring.hidden = point === null;
    if (point === null) return;
    this.tip.replaceChildren();
    appendSample(this.tip, "div", point, this.shownColourings());
    const [x, y] = [100 * this.x(point), 100 * this.y(point)];
    Object.assign(this.ring.style, { left: `${x}%`, top: `${y}%` });
    const lift = y > 50 ? "calc(-100% - 14px)" : "14px";
    Object.assign(this.tip.style, { left: `${x}%`, top: `${y}%`, transform: `translate(${-x}%, ${lift})` });
  }
}

// A button that selects one cluster or category.
function appendGroupButton(parent, colouring, name, colour) {
  const button = append(parent, "button", { type: "button", className: "group-button" });
  Object.assign(button.dataset, { colouring, name });
  if (colour) append(button, "span", { className: "key" }).style.background = colour;
  button.append(name);
  return button;
}
