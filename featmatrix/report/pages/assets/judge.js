
// A topic's judgments are a log of choices, so undoing is dropping the last one and saving is storing the log.
// A choice is {document, grade}, {best: [documents]} or {rest: true}; documents are places in the topic's list.

const GRADE_NAMES = ["Not relevant", "Relevant", "Highly relevant", "Perfect"];
const PAGE_KEY = `${DATA.topics[0].key} of ${DATA.topics.length}`;

function load(key) {
  try {
    return JSON.parse(localStorage.getItem(`featmatrix ${key}`));
  } catch {
    return null;
  }
}

function store(key, value) {
  try {
    localStorage.setItem(`featmatrix ${key}`, JSON.stringify(value));
  } catch {
    byId("unsaved").hidden = false;
  }
}

const work = DATA.topics.map(() => ({ log: [], picked: [], revision: 0 }));
const view = { topic: 0, cursor: 0, mode: "grades" };

// The page may be open in another tab too, and local files get no storage events.
function catchUp() {
  DATA.topics.forEach((topic, at) => {
    const stored = load(topic.key);
    if (stored?.revision > work[at].revision) work[at] = stored;
  });
}

// Chromium now and then gives a local file an empty storage that keeps nothing, so the tab holds a copy.
function keepInTab() {
  const edited = DATA.topics.map((topic, at) => [topic.key, work[at]]).filter(([, own]) => own.revision);
  history.replaceState({ view, work: Object.fromEntries(edited) }, "");
}

function restore() {
  catchUp();
  DATA.topics.forEach((topic, at) => {
    const kept = history.state?.work[topic.key];
    if (kept?.revision > work[at].revision) store(topic.key, (work[at] = kept));
  });
  Object.assign(view, load(PAGE_KEY) ?? history.state?.view);
  if (!DATA.topics[view.topic]) view.topic = 0;
  view.cursor = Math.min(view.cursor, size() - 1);
  changed(false);
}

const size = (topic = view.topic) => DATA.topics[topic].documents.length;

function modeOf(topic = view.topic) {
  const [first] = work[topic].log;
  return first === undefined ? view.mode : "grade" in first ? "grades" : "best";
}

// Each judged document's grade. Of m tiers of the best ones, the first gets m, the last 1, and the rest 0.
function gradesOf(topic = view.topic) {
  const { log } = work[topic], grades = new Map();
  const tiers = log.filter((choice) => choice.best).length;
  log.forEach((choice, round) => {
    if ("grade" in choice) grades.set(choice.document, choice.grade);
    for (const place of choice.best ?? []) grades.set(place, tiers - round);
    for (let place = 0; choice.rest && place < size(topic); place++) if (!grades.has(place)) grades.set(place, 0);
  });
  return grades;
}

const isDone = (topic = view.topic) => gradesOf(topic).size === size(topic);
// Until the last tier is chosen, the grades of the earlier ones are not known.
const isPending = (topic) => modeOf(topic) === "best" && work[topic].log.length > 0 && !isDone(topic);

function qrelsLines() {
  return DATA.topics.flatMap((topic, at) =>
    [...(isPending(at) ? [] : gradesOf(at))]
      .map(([place, grade]) => `${topic.id} 0 ${DATA.documents[topic.documents[place]][0]} ${grade}\n`)
      .sort());
}

function download() {
  const lines = qrelsLines();
  if (!lines.length) return;
  const href = URL.createObjectURL(new Blob(lines, { type: "application/octet-stream" }));
  const stamp = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "");
  h("a", { href, download: `judged-${stamp}.qrels` }).click();
}

// The places as they are shown: when selecting the best, those still in play come first.
function shownOrder() {
  const grades = gradesOf(), places = [...Array(size()).keys()];
  const key = (place) => (modeOf() === "best" && grades.has(place) ? grades.get(place) : places.length + 1);
  return places.sort((a, b) => key(b) - key(a));
}

function nextOpen(from) {
  const grades = gradesOf();
  for (let step = 0; step < size(); step++) if (!grades.has((from + step) % size())) return (from + step) % size();
  return view.cursor;
}

function changed(scroll = true) {
  store(PAGE_KEY, view);
  draw();
  if (scroll) document.querySelector(".current").scrollIntoView({ block: "nearest" });
}

function edit(change) {
  change(work[view.topic]);
  work[view.topic].revision = Math.max(Date.now(), work[view.topic].revision + 1);
  store(DATA.topics[view.topic].key, work[view.topic]);
  changed();
  keepInTab();
}

function choose(choice, goOnFrom) {
  edit((own) => {
    own.log.push(choice);
    own.picked = [];
    view.cursor = nextOpen(goOnFrom);
  });
}

function grade(place, value) {
  if (modeOf() === "grades" && value <= DATA.maxGrade) choose({ document: place, grade: value }, (view.cursor = place));
}

function pick(place) {
  if (modeOf() !== "best" || gradesOf().has(place)) return;
  view.cursor = place;
  edit((own) => {
    own.picked = own.picked.includes(place) ? own.picked.filter((one) => one !== place) : [...own.picked, place];
  });
}

function confirmBest() {
  if (modeOf() === "best" && work[view.topic].picked.length) choose({ best: work[view.topic].picked }, 0);
}

function rejectRest() {
  if (modeOf() === "best" && !isDone() && !work[view.topic].picked.length) choose({ rest: true }, 0);
}

function undo() {
  if (!work[view.topic].log.length) return;
  view.mode = modeOf();
  edit((own) => {
    const choice = own.log.pop();
    own.picked = [];
    view.cursor = choice.document ?? choice.best?.[0] ?? nextOpen(0);
  });
}

function setMode(mode) {
  if (work[view.topic].log.length) return;
  view.mode = mode;
  changed(false);
}

function move(step) {
  const order = shownOrder();
  view.cursor = order[order.indexOf(view.cursor) + step] ?? view.cursor;
  changed();
}

function scrollText(pages) {
  const text = document.querySelector(".current .text");
  text.scrollBy(0, 0.85 * pages * text.clientHeight);
}

function openTopic(topic) {
  if (!DATA.topics[topic]) return;
  Object.assign(view, { topic, cursor: 0 });
  view.cursor = nextOpen(0);
  changed(false);
  scrollTo(0, 0);
}

const key = (name) => h("kbd", {}, name);
const button = (onclick, attributes, ...label) => h("button", { onclick, ...attributes }, label);

function choices(place, grades) {
  if (modeOf() === "grades") {
    return [...Array(DATA.maxGrade + 1).keys()].map((value) =>
      button(() => grade(place, value), { "aria-pressed": String(grades.get(place) === value) },
        key(String(value)), DATA.maxGrade < GRADE_NAMES.length || !value ? ` ${GRADE_NAMES[value]}` : ""));
  }
  if (!grades.has(place)) {
    const isPicked = work[view.topic].picked.includes(place);
    return button(() => pick(place), { "aria-pressed": String(isPicked) }, key("Space"), " Among the best");
  }
  const round = work[view.topic].log.findIndex((choice) => choice.best?.includes(place)) + 1;
  const verdict = round ? `Round ${round}${isDone() ? `: grade ${grades.get(place)}` : ""}` : GRADE_NAMES[0];
  return h("span", { class: round ? "verdict up" : "verdict note" }, verdict);
}

const PREVIEW_CHARACTERS = 600;

function card(place, grades) {
  const topic = DATA.topics[view.topic], isCurrent = place === view.cursor;
  const [docno, title, url, text] = DATA.documents[topic.documents[place]];
  const isPicked = modeOf() === "best" && work[view.topic].picked.includes(place);
  const states = [isCurrent && "current", isPicked && "picked", grades.has(place) && "settled"];
  const onclick = (event) => {
    if (isCurrent || event.target.closest("button")) return;
    view.cursor = place;
    changed();
  };
  return h("article", { class: ["card document", ...states.filter(Boolean)].join(" "), onclick },
    h("h3", { dir: "auto" }, title ? withMarks(title, topic.marks) : docno),
    h("p", { class: "note" }, h("bdi", { class: "docno", hidden: !title && "" }, docno), title && url && " · ", url),
    h("p", { class: "text", dir: "auto" },
      text ? withMarks(isCurrent ? text : text.slice(0, PREVIEW_CHARACTERS), topic.marks)
        : h("span", { class: "note" }, "This page has no text for this document.")),
    h("div", { class: "buttons" }, choices(place, grades)));
}

function drawBar() {
  const done = DATA.topics.map((_, at) => gradesOf(at).size), sum = (values) => values.reduce((a, b) => a + b);
  const total = sum(DATA.topics.map((_, at) => size(at))), own = work[view.topic];
  const pending = DATA.topics.filter((_, at) => isPending(at)).length;
  DATA.topics.forEach((topic, at) => {
    const label = `${topic.id} (${done[at] === size(at) ? "done" : `${size(at) - done[at]} left`}) ${topic.query.slice(0, 100)}`;
    const option = byId("topic").options[at] ?? byId("topic").appendChild(h("option"));
    if (option.textContent !== label) option.textContent = label;
  });
  byId("topic").selectedIndex = view.topic;
  Object.assign(byId("progress"), { max: total, value: sum(done) });
  show(byId("status"), `${sum(done).toLocaleString("en")} of ${counted(total, "document")} judged.`,
    pending > 0 && ` The download leaves out ${counted(pending, "topic")} with rounds still to go.`);
  for (const mode of ["grades", "best"]) {
    const title = own.log.length ? "Undo this topic's choices to judge it the other way." : "";
    fill(Object.assign(byId(`by-${mode}`), { disabled: own.log.length > 0, title }),
      { "aria-pressed": String(modeOf() === mode) }, []);
  }
  byId("undo").disabled = !own.log.length;
  byId("download").disabled = !done.some((number, at) => number && !isPending(at));
}

function draw() {
  const topic = DATA.topics[view.topic], grades = gradesOf(), { picked, log } = work[view.topic];
  const isSelecting = modeOf() === "best" && !isDone();
  drawBar();
  show(byId("topic-id"), `Topic ${topic.id}`);
  show(byId("query"), topic.query);
  show(byId("guidance"), topic.guidance);
  show(byId("help"),
    modeOf() === "grades" ? ["Grade each document with ", key("0"), " to ", key(String(DATA.maxGrade)), ". "]
      : ["Mark the best of those left with ", key("Space"), " and confirm with ", key("Enter"),
        ", round after round, until ", key("X"), " says that the rest are not relevant. "],
    key("J"), " ", key("K"), " move, ", key("N"), " ", key("P"), " change topic, ", key("M"), " changes the way of judging.");
  show(byId("documents"), shownOrder().map((place) => card(place, grades)));
  show(byId("actions"),
    isSelecting && [
      button(confirmBest, { class: "primary", disabled: !picked.length && "" }, `Confirm round ${log.length + 1} `, key("Enter")),
      button(rejectRest, { disabled: picked.length > 0 && "" }, "The rest are not relevant ", key("X"))],
    h("span", { class: isDone() ? "verdict up" : "note" }, isDone() ? "This topic is done." : `${size() - grades.size} left`),
    button(() => openTopic(view.topic + 1),
      { class: isDone() ? "end primary" : "end", disabled: !DATA.topics[view.topic + 1] && "" }, "Next topic ", key("N")));
}

const KEYS = new Map(Object.entries({
  j: () => move(1), arrowdown: () => move(1), k: () => move(-1), arrowup: () => move(-1),
  n: () => openTopic(view.topic + 1), p: () => openTopic(view.topic - 1),
  pagedown: () => scrollText(1), pageup: () => scrollText(-1),
  m: () => setMode(modeOf() === "best" ? "grades" : "best"),
  " ": () => pick(view.cursor), enter: confirmBest, x: rejectRest, u: undo, d: download,
}));

addEventListener("keydown", (event) => {
  const name = event.key.toLowerCase(), isControlled = event.ctrlKey || event.metaKey;
  const action = isControlled ? name === "z" && undo : /^\d$/.test(name) ? () => grade(view.cursor, Number(name)) : KEYS.get(name);
  // A control that has the focus keeps the keys that work it.
  const isForControl = event.target.matches("select, button") && [" ", "enter", "arrowup", "arrowdown"].includes(name);
  if (!action || event.altKey || isForControl) return;
  event.preventDefault();
  // A key held down must not judge one document after another.
  if (!event.repeat || /^(j|k|arrow.*|page.*)$/.test(name)) action();
});
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
for (const type of ["keydown", "pointerdown"]) addEventListener(type, catchUp, { capture: true });
document.addEventListener("visibilitychange", () => {
  catchUp();
  draw();
});
byId("topic").addEventListener("change", (event) => {
  event.target.blur();
  openTopic(event.target.selectedIndex);
});
byId("by-grades").addEventListener("click", () => setMode("grades"));
byId("by-best").addEventListener("click", () => setMode("best"));
byId("undo").addEventListener("click", undo);
byId("download").addEventListener("click", download);
addEventListener("load", restore);
