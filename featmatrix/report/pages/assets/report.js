
// DATA.parts holds the sets of topics (test, training). In each, run 0 is the baseline.

const TOPICS_AT_ONCE = 25, FEATURES_AT_ONCE = 20;
const view = {
  part: 0, run: DATA.featured, measure: 0, filter: "", rows: TOPICS_AT_ONCE, allFeatures: false,
  topicOrder: { column: DATA.featured ? "change" : "value", sign: -1 },
  featureOrder: { column: DATA.features?.runs[DATA.featured] ? "importance" : "alone", sign: -1 },
};

const part = () => DATA.parts[view.part];
const runName = (run = view.run) => DATA.runs[run];
const measureName = () => DATA.measures[view.measure];
const topicMeasure = () => measureName().replace(/^M(?=AP|RR)/, "");  // One topic has no mean.
const valueOf = (run, topic) => part().values[run][view.measure][topic];
const changeOf = (topic) => part().changes[view.run][view.measure][topic];
const sides = () => (view.run ? [0, view.run] : [0]);
const direction = (value) => (value > 0 ? "up" : value < 0 ? "down" : "");
const signed = (value, digits) =>
  (value > 0 ? "+" : value < 0 ? "−" : "") + (digits ? Math.abs(value).toFixed(digits) : Math.abs(value));
const natural = new Intl.Collator("en", { numeric: true }).compare;

function drawControls() {
  const choice = (title, key, names, first = 0) => names.length - first > 1 && h("label", {}, title,
    h("select", { id: `choose-${key}`, onchange: (event) => { view[key] = Number(event.target.value); draw(); } },
      names.map((name, at) => at >= first && h("option", { value: at, selected: at === view[key] && "" }, name))));
  show(byId("controls"), choice("Topics", "part", DATA.parts.map((one) => one.name)),
    choice("Run", "run", DATA.runs, 1), choice("Measure", "measure", DATA.measures));
}

function drawPlots() {
  const { curves, depths, coverage, topics, queries } = part();
  const colour = (run) => (run === view.run ? "up" : run ? "quiet" : "base");
  const others = [...DATA.runs.keys()].filter((run) => !sides().includes(run));
  drawCurves(byId("curves"), [...others, ...sides()].map((run) => [colour(run), runName(run), curves[run]]),
    [...sides().map((run) => [colour(run), runName(run)]), ...(others.length ? [["quiet", "Other runs"]] : [])]);
  drawCoverage(byId("coverage"), depths, sides().map((run) => [runName(run), coverage[run]]));
  if (view.run) {
    const order = [...topics.keys()].sort((a, b) => changeOf(b) - changeOf(a));
    const [wins, ties, losses] = part().tallies[view.run][view.measure].map((number) => number.toLocaleString("en"));
    show(byId("gains-note"), `${topicMeasure()} of ${runName()} minus ${runName(0)}: ${wins} won, ${ties} tied, ${losses} lost. A bar opens its topic.`);
    drawGains(byId("gains"), order.map((topic) => ({
      id: topics[topic], value: changeOf(topic), open: () => openTopic(topic, order),
      text: `Topic ${topics[topic]}: ${signed(changeOf(topic), 4)}\n${cut(queries[topic], 200)}`,
    })));
  }
  if (DATA.features) drawFeatures();
}

// A table whose columns are {id, title, class, key, cell}. Returns its head and its body.
function sortable(columns, rows, order, most, redraw, rowAttributes = () => ({})) {
  const by = columns.find((column) => column.id === order.column) ?? columns.at(-1);
  const compare = (a, b) => (typeof a === "string" ? natural(a, b) : a - b);
  const sorted = [...rows].sort((a, b) => order.sign * compare(by.key(a), by.key(b)));
  const sortBy = (column) => {
    Object.assign(order, { column: column.id, sign: column === by ? -order.sign : column.isText ? 1 : -1 });
    redraw();
    byId(`sort-${column.id}`).focus();
  };
  return [
    h("thead", {}, h("tr", {}, columns.map((column) =>
      h("th", { class: column.class, "aria-sort": column === by && (order.sign > 0 ? "ascending" : "descending") },
        h("button", { id: `sort-${column.id}`, onclick: () => sortBy(column) }, column.title))))),
    h("tbody", {}, sorted.slice(0, most).map((row) =>
      h("tr", rowAttributes(row, sorted), columns.map((column) => h("td", { class: column.class }, column.cell(row))))))];
}

function meter(value, top, text, colour, reference) {
  const share = (number) => `${(100 * Math.max(number, 0)) / (top || 1)}%`;
  return h("div", { class: "meter" }, h("b", {}, text), h("span", {},
    h("i", { class: colour, style: { width: share(value) } }),
    reference !== undefined && h("u", { style: { left: share(reference) } })));
}

function drawFeatures() {
  const { names, alone, lowerIsBetter, baseline, runs, correlated, correlations } = DATA.features;
  const importances = runs[view.run], qualities = alone.map((values) => values[view.measure]);
  const best = Math.max(baseline?.[view.measure] ?? 0, ...qualities), most = Math.max(...(importances ?? []));
  const columns = [
    { id: "feature", title: "Feature", isText: true, key: (at) => names[at],
      cell: (at) => h("span", { title: names[at] }, lowerIsBetter[at] && "↓ ", names[at]) },
    importances && { id: "importance", title: "Importance", key: (at) => importances[at],
      cell: (at) => meter(importances[at], most, `${(100 * importances[at]).toFixed(1)}%`, "up") },
    { id: "alone", title: `${measureName()} alone`, key: (at) => qualities[at],
      cell: (at) => meter(qualities[at], 1.02 * best, qualities[at].toFixed(4), "base", baseline?.[view.measure]) },
  ].filter(Boolean);
  const toggle = () => { view.allFeatures = !view.allFeatures; drawFeatures(); };
  show(byId("features"),
    h("table", {}, sortable(columns, names.keys(), view.featureOrder, view.allFeatures ? Infinity : FEATURES_AT_ONCE, drawFeatures)),
    names.length > FEATURES_AT_ONCE && h("button", { onclick: toggle }, view.allFeatures ? "Show fewer" : `Show all ${names.length}`));
  drawCorrelations(byId("correlations"), correlated.map((at) => names[at]), correlations);
}

function drawTopics() {
  const { topics, queries, relevant } = part(), wanted = view.filter.trim().toLowerCase();
  const figure = (id, run) => ({ id, title: runName(run), class: "number", key: (at) => valueOf(run, at), cell: (at) => valueOf(run, at).toFixed(4) });
  const hasQueries = queries.some(Boolean);
  const columns = [
    { id: "topic", title: "Topic", isText: true, key: (at) => topics[at], cell: (at) => h("button", {}, topics[at]) },
    hasQueries && { id: "query", title: "Query", class: "query", isText: true, key: (at) => queries[at],
      cell: (at) => h("span", { class: "clamp", dir: "auto" }, queries[at]) },
    { id: "relevant", title: "Relevant", class: "number optional", key: (at) => relevant[at], cell: (at) => relevant[at] },
    view.run && { ...figure("baseline", 0), class: hasQueries ? "number optional" : "number" },
    figure("value", view.run),
    view.run && { id: "change", title: "Change", class: "number", key: changeOf,
      cell: (at) => h("span", { class: direction(changeOf(at)) }, signed(changeOf(at), 4)) },
  ].filter(Boolean);
  const rows = [...topics.keys()].filter((at) => `${topics[at]} ${queries[at]}`.toLowerCase().includes(wanted));
  show(byId("topics-note"), `${topicMeasure()} on ${part().name}. Sort by any column, and open a topic to see its top ten.`);
  show(byId("topics"), sortable(columns, rows, view.topicOrder, view.rows, drawTopics,
    (at, sorted) => ({ onclick: () => openTopic(at, sorted) })));
  byId("more").hidden = rows.length <= view.rows;
  show(byId("more"), `Show more (${view.rows} of ${rows.length.toLocaleString("en")} shown)`);
}

function labelOf(label, isSpelled = true) {
  const [kind, text] = label === null || label < 0 ? ["open", "unjudged"] : label ? ["relevant", `relevant, grade ${label}`] : ["", "not relevant"];
  return h("span", { class: `label ${kind}`, title: text }, isSpelled && text);
}

// The change from the baseline's rank to the run's. Rank 0 is a document that a run did not retrieve.
function rankChange(before, after) {
  const steps = !before ? Infinity : !after ? -Infinity : before - after;
  const text = !before ? "new" : !after ? "gone" : steps ? `${steps > 0 ? "▲" : "▼"} ${Math.abs(steps)}` : "=";
  const title = `${runName(0)}: ${before ? `rank ${before}` : "not retrieved"}; ${runName()}: ${after ? `rank ${after}` : "not retrieved"}`;
  return h("span", { class: `change ${direction(steps) || "base"}`, title }, text);
}

function hit(listing, at, run) {
  const ranks = listing.ranks.map((own) => own[at]), docno = listing.docnos[at];
  const [title, url, snippet] = listing.texts?.[at] ?? [], pushes = listing.pushes?.[view.run]?.[at] ?? [];
  const light = (isOn) => () => byId("topic").querySelectorAll(`[data-row="${at}"]`).forEach((node) => node.classList.toggle("twin", isOn));
  // A document in both lists is explained once, beside the run.
  const isExplained = run === view.run || !(ranks[view.run] && ranks[view.run] <= DATA.top);
  return h("li", { class: "hit", "data-row": at, onmouseenter: light(true), onmouseleave: light(false) },
    h("span", { class: "rank" }, ranks[run], view.run > 0 && rankChange(ranks[0], ranks[view.run])),
    h("div", {},
      h("p", { class: "heading", dir: "auto" }, title ? withMarks(title, listing.marks) : docno),
      h("p", { class: "note where" }, labelOf(listing.labels[at]), [title && docno, url].filter(Boolean).join(" · ")),
      snippet && h("p", { class: "snippet", dir: "auto" }, withMarks(snippet, listing.marks)),
      isExplained && pushes.length > 0 && h("p", { class: "pushes" }, pushes.map((feature, place) => place % 2 === 0 &&
        h("span", { class: `push ${direction(pushes[place + 1])}` }, `${DATA.features.names[feature]} ${signed(pushes[place + 1])}`)))));
}

function side(listing, topic, run) {
  const ranks = listing.ranks[run];
  const rows = [...ranks.keys()].filter((at) => ranks[at] && ranks[at] <= DATA.top).sort((a, b) => ranks[a] - ranks[b]);
  return h("section", { class: "card" },
    h("h3", {}, runName(run), h("span", { class: "strip" }, rows.map((at) => labelOf(listing.labels[at], false))),
      h("span", { class: "number" }, `${topicMeasure()} ${valueOf(run, topic).toFixed(4)}`,
      run > 0 && h("span", { class: direction(changeOf(topic)) }, ` (${signed(changeOf(topic), 4)})`))),
    rows.length ? h("ol", {}, rows.map((at) => hit(listing, at, run))) : h("p", { class: "note" }, "Nothing was retrieved."));
}

function openTopic(topic, order) {
  const dialog = byId("topic"), listing = part().listings[topic];
  const step = (by, id, text) => {
    const next = order[order.indexOf(topic) + by];
    return h("button", { id, "aria-label": `${id} topic`, disabled: next === undefined && "", onclick: () => openTopic(next, order) }, text);
  };
  const isCut = !listing || (DATA.hasText && !listing.texts);
  show(dialog, h("div", {},
    h("nav", {}, h("p", { class: "eyebrow" }, `${part().noun} ${part().topics[topic]} · ${part().relevant[topic]} relevant`),
      step(-1, "previous", "←"), step(1, "next", "→"), h("button", { id: "close", onclick: () => dialog.close() }, "Close")),
    h("h2", { id: "topic-title", dir: "auto" }, part().queries[topic] || `Topic ${part().topics[topic]}`),
    listing && h("div", { class: "sides" }, sides().map((run) => side(listing, topic, run))),
    listing?.pushes?.[view.run] && h("p", { class: "note" }, DATA.features.pushesNote),
    isCut && h("p", { class: "note" }, `To keep this file small enough to mail, only the topics that changed most have ${listing ? "document text" : "lists"}.`)));
  if (!dialog.open) dialog.showModal();
  byId("close").focus();
  dialog.scrollTop = 0;
}

function draw() {
  drawTopics();  // First, since the list may bring a scroll bar, which narrows the plots.
  drawPlots();
}

byId("explorer").hidden = false;
byId("filter").addEventListener("input", (event) => { view.filter = event.target.value; drawTopics(); });
byId("more").addEventListener("click", () => { view.rows *= 10; drawTopics(); });
byId("topic").addEventListener("click", (event) => event.target === byId("topic") && byId("topic").close());
byId("topic").addEventListener("keydown", (event) => {
  if (/^Arrow(Left|Right)$/.test(event.key)) byId(event.key === "ArrowLeft" ? "previous" : "next").click();
});
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth) drawPlots();
  drawnWidth = innerWidth;
});
drawControls();
draw();
