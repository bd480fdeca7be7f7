// The ranking page. All that the reader chose is in `state`, and the page is drawn from that alone.
// Runs are numbered as in the chosen ranking, and scorer 0 is the one that made the choice.

const DIFFERENCES_NAMED = 8;
const ARROWS = { high: "\u00a0\u2191", low: "\u00a0\u2193" };

const ranking = byId("ranking");
const headingOf = (table, key) => [...table.tHead.rows[0].cells].find((cell) => cell.dataset.key === key);
const panels = (data.space ? ["colouring", "second-colouring"] : []).map((id) => new SpacePanel(byId(id), () => state.colourings));
const members = new MemberList();

// The state lives in the browser's history too, so that Back and Reload return to the same view.
const fingerprint = JSON.stringify([data.runs, data.scorers.map((scorer) => scorer.order[0]), data.colourings.map(({ title }) => title)]);
let state = history.state?.fingerprint === fingerprint ? history.state : stateFor(0);
const winner = () => data.scorers[state.scorer].order[0];

// The winner, beside the classes, the runner-up or the run that was chosen instead.
function stateFor(scorer) {
  const [first, runnerUp = first] = data.scorers[scorer].order;
  const sorted = { ranking: ["rank", "ascending"], "cluster-table": ["name", "ascending"] };
  return { fingerprint, scorer, colourings: [first, first === 0 ? (data.classColouring ?? runnerUp) : 0], selection: null, sorted };
}

function update(changes, show) {
  state = { ...state, ...changes };
  history.replaceState(state, "");
  show();
}

function kindOf(run) {
  if (run === winner()) return "winner";
  return state.scorer === 0 && data.close[run] ? "close" : "";
}

function showAll() {
  showScorer();
  showClusters();
  showOrder();
  showCharts();
  showColourings();
  showSelection();
}

function showScorer() {
  const scorer = data.scorers[state.scorer];
  const name = data.runs[winner()];
  const { tree, treeCaption } = data.winners[winner()];
  document.title = `${document.body.querySelector("#context span")?.textContent || "unispace"}: ${name} ranks first`;
  byId("approach").value = state.scorer;
  const texts = {
    winner: name,
    choice: scorer.choice,
    flags: scorer.flags,
    direction: `${scorer.title}: ${scorer.higherIsBetter ? "higher" : "lower"} is better.`,
    matters: scorer.matters,
    truth: scorer.truth,
    methods: scorer.methods,
    "tree-caption": treeCaption,
    "tree-runs": tree.map((level) => level.run).join("; "),
  };
  for (const element of all("[data-text]")) element.textContent = texts[element.dataset.text];
  byId("copied").textContent = "";
  byId("other-answer").hidden = state.scorer === 0;
  for (const element of all(".chosen-only")) element.hidden = state.scorer !== 0;
  for (const row of all("[data-scorer]")) row.classList.toggle("chosen", Number(row.dataset.scorer) === state.scorer);
  headingOf(ranking, "score").dataset.first = scorer.higherIsBetter ? "descending" : "ascending";
  for (const row of ranking.tBodies[0].rows) {
    const run = Number(row.dataset.run);
    row.className = kindOf(run);
    row.dataset.turn = scorer.order.indexOf(run);
    fill(row.cells[headingOf(ranking, "rank").cellIndex], scorer.ranks[run], scorer.ranks[run]);
    fill(row.cells[headingOf(ranking, "score").cellIndex], scorer.scoreTexts[run], scorer.scorePlaces[run]);
  }
}

// `place` is the number by which the cell is sorted.
function fill(cell, text, place) {
  cell.textContent = text;
  if (place === null) delete cell.dataset.place;
  else cell.dataset.place = place;
}

// The columns of the cluster table that have something to show: { key, title, first, className, place, write }.
function clusterColumns(clusters) {
  const has = (key) => clusters.some((cluster) => cluster[key] !== null && cluster[key] !== "");
  const alphabetical = (key) => {
    const texts = clusters.map((cluster) => cluster[key]).sort(new Intl.Collator("en", { numeric: true }).compare);
    return (cluster) => (cluster[key] ? texts.indexOf(cluster[key]) : null);
  };
  const composition = ([column], position) => ({
    key: `composition-${position}`,
    title: column === "truth" ? "True labels" : column,
    className: "shares",
    first: "descending",
    place: (cluster) => cluster.composition[position][1][0][1] / cluster.size,
    write(cell, cluster) {
      const shares = cluster.composition[position][1].map(([value, size]) => [value, size / cluster.size]);
      const named = shares.filter(([, share], turn) => turn === 0 || (turn < 3 && share >= 0.1));
      for (const [value, share] of named) append(cell, "div", { textContent: `${percent(share)} ${value}` });
    },
  });
  return [
    {
      key: "name", title: "Cluster", className: "name pinned", place: (cluster) => clusters.indexOf(cluster),
      write: (cell, cluster) => appendGroupButton(cell, winner(), cluster.name, cluster.colour),
    },
    has("class") && { key: "class", title: "Class", className: "shares", place: alphabetical("class"), write: (cell, cluster) => cell.append(cluster.class) },
    has("description") && {
      key: "description", title: descriptionTitle, className: "prose", place: alphabetical("description"),
      // The figures are for the list of members.
      write: (cell, { description }) => cell.append(description.replace(/ (high|low) \(\S+ against \S+\)/g, (_, side) => ARROWS[side])),
    },
    data.contents?.areImages && {
      key: "typical", title: "Most typical", className: "thumbnails", place: (cluster) => clusters.indexOf(cluster),
      write: (cell, cluster) => cluster.typical.forEach((point) => appendContent(cell, point)),
    },
    { key: "size", title: "Samples", first: "descending", place: ({ size }) => size, write: (cell, { size }) => cell.append(size.toLocaleString("en")) },
    has("stability") && {
      key: "stability", title: "Stability", place: ({ stability }) => stability,
      write(cell, { stability }) {
        if (stability === null) return;
        cell.classList.toggle("shaky", stability < data.shakyBelow);
        if (stability < data.shakyBelow) append(cell, "span", { className: "tag", textContent: "unstable" });
        cell.append(stability.toFixed(2));
        appendBar(cell, stability);
      },
    },
    has("confusedWith") && {
      key: "confused", title: "Confused with", className: "name", place: alphabetical("confusedWith"),
      write: (cell, { confusedWith }) => confusedWith && appendGroupButton(cell, winner(), confusedWith),
    },
    ...clusters[0].composition.slice(0, 2).map(composition),
  ].filter(Boolean);
}

function showClusters() {
  const { clusters, nClusters } = data.winners[winner()];
  const table = byId("cluster-table");
  const columns = clusterColumns(clusters);
  byId("clusters-shown").textContent = clusters.length < nClusters ? `These are the ${clusters.length} largest of ${count(nClusters, "cluster")}.` : "";
  byId("stability-meaning").hidden = winner() !== 0;
  table.replaceChildren();
  const headings = append(append(table, "thead"), "tr");
  for (const { key, title, className = "", first = "ascending" } of columns) {
    const heading = append(headings, "th", { scope: "col", className });
    Object.assign(heading.dataset, { key, first });
    append(heading, "button", { type: "button", textContent: title });
  }
  const body = append(table, "tbody");
  clusters.forEach((cluster, turn) => {
    const row = append(body, "tr");
    Object.assign(row.dataset, { turn, colouring: winner(), name: cluster.name });
    for (const { className = "", place, write } of columns) {
      const cell = append(row, "td", { className });
      fill(cell, "", place(cluster));
      write(cell, cluster);
    }
  });
}

// Empty cells come last in either direction, and equal ones keep their first order.
function showOrder() {
  for (const [id, [key, direction]] of Object.entries(state.sorted)) {
    const table = byId(id);
    const sorted = headingOf(table, key) ?? table.tHead.rows[0].cells[0];
    const sign = direction === "ascending" ? 1 : -1;
    const place = (row) => sign * (row.cells[sorted.cellIndex].dataset.place ?? sign * Number.MAX_SAFE_INTEGER);
    const body = table.tBodies[0];
    body.append(...[...body.rows].sort((a, b) => place(a) - place(b) || a.dataset.turn - b.dataset.turn));
    for (const cell of table.tHead.rows[0].cells) cell.removeAttribute("aria-sort");
    sorted.setAttribute("aria-sort", direction);
  }
}

// `length` empty figures in a container. All are made before any is drawn, since their number sets their width.
function figuresIn(id, length) {
  const container = byId(id);
  if (!container || container.closest("[hidden]")) return [];
  container.replaceChildren();
  return Array.from({ length }, () => append(container, "figure", { className: "chart" }));
}

function showCharts() {
  const scorer = data.scorers[state.scorer];
  const points = (xs, ys, lows = [], highs = []) =>
    scorer.order.map((run) => (
      { run, name: data.runs[run], kind: kindOf(run), x: xs[run], y: ys[run], low: lows[run], high: highs[run] }
    ));
  const intervals = state.scorer === 0 ? [data.values.score_low, data.values.score_high] : [];
  figuresIn("settings", data.settings.length).forEach((figure, position) => {
    const setting = data.settings[position];
    scatterChart(figure, points(setting.values, scorer.scores, ...intervals), setting, "score");
  });
  for (const figure of figuresIn("truth", 1)) {
    scatterChart(figure, points(scorer.scores, data.values.nmi), { name: "score", categories: [] }, "NMI");
  }
  for (const figure of figuresIn("weights", 1)) weightChart(figure, points([], data.values.weight));
  for (const figure of figuresIn("tree", 1)) treeChart(figure, data.winners[winner()].tree, (run) => data.runs.indexOf(run));
  markChosen();
}

const arePartitions = (numbers) => numbers[0] !== numbers[1] && numbers.every((number) => data.colourings[number].isPartition);

function showColourings() {
  panels.forEach((panel, position) => panel.show(state.colourings[position], winner()));
  if (!data.space) return;
  const [first, second] = state.colourings;
  const cells = arePartitions(state.colourings) ? differences(first, second) : null;
  byId("difference").textContent = cells ? differenceSentence(first, second, cells) : "";
  byId("routes").replaceChildren();
  byId("routes-help").hidden = !cells?.length;
  const offer = (textContent, selection) => {
    append(byId("routes"), "button", { type: "button", textContent }).dataset.selection = JSON.stringify(selection);
  };
  if (cells?.length) offer("Show them all", { first, second });
  for (const { from, to, points } of cells?.slice(0, DIFFERENCES_NAMED) ?? []) {
    const route = `${data.colourings[first].names[from]} \u2192 ${data.colourings[second].names[to]}`;
    offer(`${route} (${points.length.toLocaleString("en")})`, { first, second, from, to });
  }
}

// Opening the list of members narrows the page, so its charts may need a new drawing.
function showSelection() {
  const points = state.selection && selectedPoints(state.selection);
  members.show(state.selection, points);
  for (const panel of panels) panel.drawPoints(points && new Set(points));
  fitWidth();
  markChosen();
}

function selectionOf({ dataset }) {
  return dataset.selection ? JSON.parse(dataset.selection) : { colouring: Number(dataset.colouring), name: dataset.name };
}

const SELECTS = "[data-colouring], [data-selection]";
const isSelected = (element) => JSON.stringify(selectionOf(element)) === JSON.stringify(state.selection);

function markChosen() {
  for (const element of all("[data-run]")) element.classList.toggle("picked", Number(element.dataset.run) === state.colourings[0]);
  for (const element of all(SELECTS)) {
    element.classList.toggle("picked", isSelected(element));
    if (element.tagName === "BUTTON") element.ariaPressed = String(isSelected(element));
  }
}

// `anchor` keeps its place on the screen while the page changes its width.
function select(selection, anchor) {
  const before = anchor.getBoundingClientRect().top;
  update({ selection }, showSelection);
  scrollBy(0, anchor.getBoundingClientRect().top - before);
  // On a phone the list covers the lower half of the screen, so a legend's plot moves into the upper half.
  const isCovered = selection && byId("members").getBoundingClientRect().top > 0;
  if (isCovered) anchor.closest(".spaces figure")?.querySelector(".plot").scrollIntoView();
}

function closeMembers() {
  select(null, all("main section").find((section) => section.getBoundingClientRect().bottom > innerHeight / 2) ?? document.body);
}

// A cluster stays selected under any colouring. The samples placed differently are those of the two runs on show.
function colourBy(colourings) {
  let { selection } = state;
  if (selection && "first" in selection && colourings.every((number) => data.colourings[number].isPartition)) {
    selection = { first: colourings[0], second: colourings[1] };
  }
  update({ colourings, selection }, () => {
    showColourings();
    showSelection();
  });
}

// A run is drawn beside the winner, and the winner beside whatever is there. The plots then come into view.
function pickRun(run) {
  const beside = isRun(state.colourings[1]) ? winner() : state.colourings[1];
  colourBy([run, run === beside ? stateFor(state.scorer).colourings[1] : beside]);
  if (!data.space) return;
  const { top, bottom } = byId("space").getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) document.querySelector(".spaces").scrollIntoView();
}

function sortBy(heading) {
  const { id } = heading.closest("table");
  const [key, direction] = state.sorted[id];
  const reversed = direction === "ascending" ? "descending" : "ascending";
  const sorted = { ...state.sorted, [id]: [heading.dataset.key, heading.dataset.key === key ? reversed : heading.dataset.first] };
  update({ sorted }, showOrder);
}

// A click, or Enter or Space on what is no button. A tap on a run's mark only names it.
function activate(event) {
  const target = event.target.closest(`th[data-key], [data-run], ${SELECTS}`);
  if (!target) return;
  if (target.dataset.key) sortBy(target);
  else if (target.matches(SELECTS)) select(isSelected(target) ? null : selectionOf(target), target.closest("svg") ? byId("tree") : target);
  else if (!(event.pointerType === "touch" && target.closest("svg"))) pickRun(Number(target.dataset.run));
}

// Phones change their height while they scroll, which needs no new drawing.
let drawnWidth = document.querySelector("main").clientWidth;
function fitWidth() {
  const { clientWidth } = document.querySelector("main");
  if (clientWidth === drawnWidth) return;
  drawnWidth = clientWidth;
  const focused = all(".mark").indexOf(document.activeElement);
  showCharts();
  all(".mark")[focused]?.focus({ preventScroll: true });
  for (const panel of panels) panel.drawNames();
}

byId("approach").addEventListener("change", (event) => update(stateFor(Number(event.target.value)), showAll));
for (const { select } of panels) select.addEventListener("change", () => colourBy(panels.map((panel) => Number(panel.select.value))));
document.addEventListener("click", activate);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && state.selection) closeMembers();
  if (!["Enter", " "].includes(event.key) || !event.target.matches("tr[data-run], .mark")) return;
  event.preventDefault();
  activate(event);
});
byId("close-members").addEventListener("click", closeMembers);
byId("copy").addEventListener("click", () => {
  copyText(byId("methods").textContent, byId("copied"), () => {
    getSelection().selectAllChildren(byId("methods"));
    return "The text is selected, so copy it yourself.";
  });
});
addEventListener("hashchange", () => history.replaceState(state, ""));
addEventListener("resize", fitWidth);
showAll();
