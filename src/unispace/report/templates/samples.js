// The samples that the page holds, each called a point: their content, their colourings, and lists of them.

const SHADES = 255;
const LISTED_AT_ONCE = 100;

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const isPartial = data.nPoints < data.nSamples;
const descriptionTitle = data.contents?.noun === "texts" ? "Key words" : "What sets it apart";
const allPoints = Array.from({ length: data.nPoints }, (_, point) => point);

function percent(share) {
  if (share > 0 && share < 0.01) return "<1%";
  return share > 0.99 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

function unpack(text, length) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return bytes.length === length ? bytes : new Uint16Array(bytes.buffer);
}

// Each point's code in one of `data.colourings`.
function codesOf(number) {
  const colouring = data.colourings[number];
  return (colouring.unpacked ??= unpack(colouring.codes, data.nPoints));
}

const isRun = (number) => number < data.runs.length;
const titleOf = (number, { title } = data.colourings[number]) => (title === "truth" && !isRun(number) ? "true labels" : title);
const isNoise = (number, code) => data.colourings[number].colours[code] === 0;

// What a code stands for: "cluster 3", "noise", a category, or "about 0.8".
function valueName(number, code) {
  const { names, range, isPartition } = data.colourings[number];
  if (names) return isPartition && !isNoise(number, code) ? `cluster ${names[code]}` : names[code];
  if (code === SHADES) return "no value";
  return `about ${Number((range[0] + (code / (SHADES - 1)) * (range[1] - range[0])).toPrecision(3))}`;
}

// The filled cells of two colourings' contingency table, largest first.
function overlaps(first, second) {
  const cells = new Map();
  const others = codesOf(second);
  codesOf(first).forEach((from, point) => {
    const key = from * 65536 + others[point];
    if (!cells.has(key)) cells.set(key, { from, to: others[point], points: [] });
    cells.get(key).points.push(point);
  });
  return [...cells.values()].sort((a, b) => b.points.length - a.points.length);
}

// The cells in which two partitions differ, each with its kind. The terms are those of `differences` in comparison.py.
function differences(first, second) {
  const cells = overlaps(first, second);
  const hasNoise = (cell) => isNoise(first, cell.from) || isNoise(second, cell.to);
  const sizes = { from: [], to: [] };
  for (const cell of cells.filter((cell) => !hasNoise(cell))) {
    for (const side of ["from", "to"]) sizes[side][cell[side]] = (sizes[side][cell[side]] ?? 0) + cell.points.length;
  }
  const matched = { from: new Set(), to: new Set() };
  const kindOf = (cell) => {
    if (hasNoise(cell)) return isNoise(first, cell.from) && isNoise(second, cell.to) ? null : "noise";
    if (2 * cell.points.length <= Math.min(sizes.from[cell.from], sizes.to[cell.to])) return "moved";
    if (matched.from.has(cell.from)) return "split";
    if (matched.to.has(cell.to)) return "merged";
    matched.from.add(cell.from);
    matched.to.add(cell.to);
    return null;
  };
  return cells.map((cell) => ({ ...cell, kind: kindOf(cell) })).filter((cell) => cell.kind);
}

function differenceSentence(first, second, cells) {
  const total = (kind) => cells.reduce((sum, cell) => sum + (!kind || cell.kind === kind ? cell.points.length : 0), 0);
  const among = isPartial ? ` of the ${data.nPoints.toLocaleString("en")} on this page` : "";
  if (!cells.length) return `${titleOf(second)} places every sample${among} as ${titleOf(first)} does.`;
  const phrases = { split: "splits off #", merged: "merges # into larger clusters", moved: "moves #", noise: "disagrees on whether # are noise" };
  const parts = Object.entries(phrases)
    .filter(([kind]) => total(kind))
    .map(([kind, phrase]) => phrase.replace("#", total(kind).toLocaleString("en")));
  const samples = `${count(total(), "sample")}${among} (${percent(total() / data.nPoints)})`;
  return `Compared with ${titleOf(first)}, ${titleOf(second)} places ${samples} differently: it ${new Intl.ListFormat("en-GB").format(parts)}.`;
}

// A selection is { colouring, name } for one cluster or category, and { first, second } for all that two partitions
// place differently, with { from, to } for one cell of those.
function selectedPoints(selection) {
  if ("name" in selection) {
    const code = data.colourings[selection.colouring].names.indexOf(selection.name);
    const codes = codesOf(selection.colouring);
    return allPoints.filter((point) => codes[point] === code);
  }
  const isMeant = (cell) => !("from" in selection) || (cell.from === selection.from && cell.to === selection.to);
  return differences(selection.first, selection.second).filter(isMeant).flatMap((cell) => cell.points);
}

const sampleName = (point) => (data.ids ? `${data.hasIds ? "" : "row "}${data.ids[point]}` : "");

function appendContent(parent, point) {
  const value = data.contents?.values[point];
  if (value && data.contents.areImages) append(parent, "img", { src: value, alt: sampleName(point), title: sampleName(point) });
  else if (value) append(parent, "span", { className: "content", textContent: value, dir: "auto" });
}

// A sample's name and content, and its value in some colourings.
function appendSample(parent, tag, point, colourings = []) {
  const sample = append(parent, tag, { className: "sample" });
  if (data.ids) append(sample, "strong", { textContent: sampleName(point) });
  for (const number of new Set(colourings)) {
    append(sample, "small", { textContent: `${titleOf(number)}: ${valueName(number, codesOf(number)[point])}` });
  }
  appendContent(sample, point);
  return sample;
}

// Rows as unispace writes them: text that a spreadsheet would run as a formula gets a leading apostrophe.
function downloadCsv(name, rows) {
  const isFormula = (cell) => /^'*([\t\r]|\s*[=+\-@])/.test(cell) && !/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(cell);
  const guarded = (cell) => (isFormula(cell) ? `'${cell}` : cell);
  const quoted = (cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const text = rows.map((row) => `${row.map(guarded).map(quoted).join(",")}\n`).join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

async function copyText(text, status, otherwise) {
  try {
    await navigator.clipboard.writeText(text);
    status.textContent = "Copied.";
  } catch {
    status.textContent = `This browser does not let the page copy. ${otherwise()}`;
  }
}

// The panel that tells what is selected, and lists its samples.
class MemberList {
  constructor() {
    byId("search").addEventListener("input", () => this.search());
    byId("more").addEventListener("click", () => this.listMore());
    byId("copy-ids").addEventListener("click", () => {
      copyText(this.found.map((point) => data.ids[point]).join("\n"), byId("found"), () => "Download the list instead.");
    });
    byId("download-members").addEventListener("click", () => downloadCsv("members.csv", this.rows()));
  }

  show(selection, points) {
    byId("members").hidden = !selection;
    document.body.classList.toggle("has-members", Boolean(selection));
    if (!selection) return;
    this.points = points;
    this.colourings = "name" in selection ? [selection.colouring] : [selection.first, selection.second];
    byId("profile").replaceChildren();
    if ("name" in selection) this.describeGroup(selection);
    else this.describeDifference(selection);
    byId("search").value = "";
    if (data.ids) this.search();
    byId("members").scrollTop = 0;
  }

  describeGroup({ colouring, name }) {
    const { names, sizes } = data.colourings[colouring];
    const cluster = data.winners[colouring]?.clusters.find((cluster) => cluster.name === name);
    const code = names.indexOf(name);
    const size = cluster?.size ?? sizes[code] ?? 0;
    const title = code < 0 ? `cluster ${name}` : valueName(colouring, code);
    const isCluster = data.colourings[colouring].isPartition;
    byId("members-title").textContent = isCluster ? `${title[0].toUpperCase()}${title.slice(1)} of ${titleOf(colouring)}` : `${titleOf(colouring)}: ${title}`;
    const facts = [`${count(size, "sample")} (${percent(size / data.nSamples)} of all).`];
    if (this.points.length < size) facts.push(`This page holds ${this.points.length.toLocaleString("en")} of them${isRun(colouring) ? "; partitions.csv has all" : ""}.`);
    if (cluster?.class) facts.push(`Class: ${cluster.class}.`);
    if (cluster?.stability) facts.push(`Stability ${cluster.stability.toFixed(2)}.`);
    byId("members-facts").textContent = facts.join(" ");
    if (cluster) this.describeCluster(cluster);
  }

  describeCluster(cluster) {
    const profile = byId("profile");
    const heading = (text) => append(profile, "h3", { textContent: text });
    if (cluster.description) {
      heading(descriptionTitle);
      for (const part of cluster.description.split(/(?<=\)); /)) append(profile, "p", { textContent: part });
    }
    for (const [column, counts] of cluster.composition) {
      heading(`By ${column === "truth" ? "true label" : column}`);
      const body = append(append(profile, "table", { className: "composition" }), "tbody");
      const rest = cluster.size - counts.reduce((sum, [, size]) => sum + size, 0);
      for (const [value, size] of rest ? [...counts, ["all others", rest]] : counts) {
        const row = append(body, "tr");
        append(row, "th", { className: "name", scope: "row", textContent: value });
        append(row, "td", { textContent: size.toLocaleString("en") });
        appendBar(append(row, "td", { textContent: percent(size / cluster.size) }), size / cluster.size);
      }
    }
    for (const [title, points] of [["Most typical", cluster.typical], ["Most doubtful", cluster.doubtful]]) {
      if (!data.ids || !points.length) continue;
      heading(title);
      const list = append(profile, "ul", { className: "samples" });
      for (const point of points.slice(0, data.contents && !data.contents.areImages ? 3 : 6)) appendSample(list, "li", point);
    }
  }

  describeDifference({ first, second, from, to }) {
    const route = from === undefined ? "" : `From ${valueName(first, from)} to ${valueName(second, to)}`;
    byId("members-title").textContent = route || "Placed differently";
    const among = isPartial ? " on this page" : "";
    byId("members-facts").textContent = `${count(this.points.length, "sample")}${among} that ${titleOf(first)} and ${titleOf(second)} place differently.`;
  }

  search() {
    const wanted = byId("search").value.trim().toLowerCase();
    const matches = (point) => `${data.ids[point]}\n${this.text(point)}`.toLowerCase().includes(wanted);
    this.found = this.points.filter(matches);
    byId("found").textContent = wanted ? `${this.found.length.toLocaleString("en")} of ${this.points.length.toLocaleString("en")} match.` : "";
    byId("member-list").replaceChildren();
    this.listMore();
  }

  listMore() {
    const list = byId("member-list");
    const next = this.found.slice(list.children.length, list.children.length + LISTED_AT_ONCE);
    for (const point of next) {
      const sample = appendSample(list, "li", point);
      if (this.colourings.length < 2) continue;
      const route = this.colourings.map((number) => data.colourings[number].names[codesOf(number)[point]]);
      sample.firstChild.after(Object.assign(document.createElement("small"), { textContent: route.join(" \u2192 ") }));
    }
    byId("more").hidden = list.children.length === this.found.length;
  }

  text(point) {
    return data.contents && !data.contents.areImages ? data.contents.values[point] : "";
  }

  rows() {
    const hasText = data.contents?.areImages === false;
    const cell = (number, code, { names, isPartition } = data.colourings[number]) => (isPartition && isNoise(number, code) ? "-1" : names[code]);
    const cells = (point) => this.colourings.map((number) => cell(number, codesOf(number)[point]));
    return [
      ["id", ...this.colourings.map((number) => titleOf(number)), ...(hasText ? ["content"] : [])],
      ...this.found.map((point) => [data.ids[point], ...cells(point), ...(hasText ? [this.text(point)] : [])]),
    ];
  }
}

function appendBar(cell, share) {
  append(append(cell, "span", { className: "bar" }), "span").style.width = `${100 * share}%`;
}
