const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const field = (name) => data.runs.map((run) => run[name]);
const unpack = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

const FIRST_COLOURS = [
  "#c3c8ce", "#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#1b2a41", "#bcbd22", "#17becf",
];
const colour = (number) => FIRST_COLOURS[number] ?? `hsl(${(number * 137.5) % 360} 70% ${[68, 30, 50][number % 3]}%)`;

function drawSpace(partition) {
  const canvas = byId("space"), context = canvas.getContext("2d");
  const points = new DataView(unpack(data.space.points).buffer), colours = unpack(data.space.colours[partition]);
  const palette = Array.from({ length: 256 }, (_, number) => colour(number));
  const radius = Math.min(9, Math.max(2, 190 / Math.sqrt(colours.length)));
  const pixel = (offset) => 24 + (points.getUint16(offset, true) / 65535) * (canvas.width - 48);
  context.clearRect(0, 0, canvas.width, canvas.height);
  colours.forEach((number, i) => {
    context.fillStyle = palette[number];
    context.beginPath();
    context.arc(pixel(4 * i), canvas.height - pixel(4 * i + 2), radius, 0, 2 * Math.PI);
    context.fill();
  });
}

function pick(partition) {
  for (const element of document.querySelectorAll("[data-run]")) {
    element.classList.toggle("picked", Number(element.dataset.run) === partition);
  }
  if (data.space) {
    byId("colouring").value = partition;
    drawSpace(partition);
  }
}

function sortBy(heading) {
  const body = byId("ranking").tBodies[0];
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const compare = (first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (a.dataset.value === undefined) return a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    const [x, y] = [a, b].map((cell) => Number(cell.dataset.value.replace("inf", "Infinity")));
    return (x > y) - (x < y);
  };
  body.append(...[...body.rows].sort((a, b) => direction * compare(a, b) || a.dataset.run - b.dataset.run));
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
}

function activate(event) {
  const target = event.target.closest("[data-run]");
  if (target && (event.type === "click" || event.key === "Enter")) pick(Number(target.dataset.run));
}

for (const setting of data.varying) {
  scatterChart(byId("settings"), field("run"), setting.name, setting.values, data.score, field("score"), true);
}
if (byId("truth")) scatterChart(byId("truth"), field("run"), data.score, field("score"), "NMI", field("nmi"), false);
if (data.space) {
  weightChart(byId("weights"), field("run"), field("weight"));
  byId("colouring").addEventListener("change", (event) => pick(Number(event.target.value)));
}
for (const heading of byId("ranking").tHead.rows[0].cells) heading.addEventListener("click", () => sortBy(heading));
document.addEventListener("click", activate);
document.addEventListener("keydown", activate);
byId("copy").addEventListener("click", () => {
  getSelection().selectAllChildren(byId("methods"));
  navigator.clipboard?.writeText(byId("methods").textContent).catch(() => {}); // the selection stays, to copy by hand
});
sortBy(byId("ranking").tHead.rows[0].cells[0]);
pick(0);
