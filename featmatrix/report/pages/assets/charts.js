
// Plots are drawn at the width that they have, so their text stays readable on a phone.

const s = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const label = (x, y, anchor, text, more = {}) => s("text", { x, y, "text-anchor": anchor, ...more }, text);
const tip = (text) => s("title", {}, text);
const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const legend = (entries) =>
  h("p", { class: "legend" }, entries.map(([colour, name]) => h("span", {}, h("i", { class: colour }), name)));

// Round values from at most `low` to at least `high`.
function ticks(low, high) {
  const rough = (high - low || 1) / 7, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.floor(low / step + 1e-9), last = Math.max(Math.ceil(high / step - 1e-9), first + 1);
  return Array.from({ length: last - first + 1 }, (_, at) => Number(((first + at) * step).toPrecision(12)));
}

// An empty plot with its y axis. `x` takes a share of the width, and `y` a value.
function frame(node, height, yTicks, description, yText = String) {
  const width = node.clientWidth, left = 40, right = width - 8, top = 8, bottom = height - 36;
  const x = (share) => left + share * (right - left);
  const y = (value) => bottom - ((value - yTicks[0]) / (yTicks.at(-1) - yTicks[0])) * (bottom - top);
  const svg = s("svg", { width, height, role: "img", "aria-label": description }, yTicks.map((value) => [
    s("line", { class: value ? "rule" : "axis", x1: left, x2: right, y1: y(value), y2: y(value) }),
    label(left - 7, y(value) + 4, "end", yText(value))]));
  const xTick = (share, text) => label(x(share), bottom + 16, "middle", text);
  return { svg, x, y, xTick, xTitle: (text) => label(x(0.5), height - 3, "middle", text), height };
}

// `series` is [colour, name, precisions at recall 0, 0.1 … 1], the one on top last.
function drawCurves(node, series, named) {
  const top = Math.max(0.01, ...series.flatMap(([, , values]) => values));
  const { svg, x, y, xTick, xTitle } = frame(node, 250, ticks(0, top), "Precision against recall");
  fill(svg, {}, [
    ticks(0, 1).map((recall) => xTick(recall, String(recall))), xTitle("Recall"),
    series.map(([colour, name, values]) => s("g", { class: colour },
      s("polyline", { class: "line", points: values.map((value, at) => `${x(at / 10)},${y(value)}`).join(" ") }, tip(name)),
      colour !== "quiet" && values.map((value, at) =>
        s("circle", { class: "solid", cx: x(at / 10), cy: y(value), r: 3 }, tip(`${name}: ${value.toFixed(4)} at recall ${at / 10}`)))))]);
  show(node, svg, legend(named));
}

const KINDS = [["up", "Relevant"], ["quiet", "Not relevant"], ["unjudged", "Unjudged"]];

// `runs` is [name, for each depth the shares of the three kinds].
function drawCoverage(node, depths, runs) {
  const percent = (share) => `${Math.round(100 * share)}%`;
  const { svg, x, y, xTick, xTitle } = frame(node, 250, [0, 0.25, 0.5, 0.75, 1], "Judged coverage by depth", percent);
  const slot = (x(1) - x(0)) / depths.length, width = Math.min((0.76 * slot) / runs.length, 40);
  depths.forEach((depth, at) => {
    svg.append(xTick((at + 0.5) / depths.length, String(depth)));
    runs.forEach(([name, shares], side) => {
      let below = 0;
      shares[at].forEach((share, kind) => {
        const left = x((at + 0.5) / depths.length) + (side - runs.length / 2) * width;
        svg.append(s("rect", { class: `solid ${KINDS[kind][0]}`, x: left + 1, width: Math.max(width - 2, 1), y: y(below + share), height: y(0) - y(share) },
          tip(`${name}, top ${depth}: ${(100 * share).toFixed(1)}% ${KINDS[kind][1].toLowerCase()}`)));
        below += share;
      });
    });
  });
  svg.append(xTitle(runs.length > 1 ? `Depth (left ${cut(runs[0][0], 20)}, right ${cut(runs[1][0], 20)})` : "Depth"));
  show(node, svg, legend(KINDS));
}

// `bars` is {id, value, text, open}, in descending order. Where they outnumber the pixels, every nth is drawn.
function drawGains(node, bars) {
  const scale = ticks(Math.min(0, bars.at(-1).value), Math.max(0, bars[0].value));
  const { svg, x, y, xTick, xTitle } = frame(node, 220, scale, "Each topic's gain or loss", (value) => signed(value));
  const number = Math.min(bars.length, Math.max(Math.floor(x(1) - x(0)), 2)), slot = (x(1) - x(0)) / number;
  const width = slot < 4 ? slot : Math.min(0.8 * slot, 72);
  const hasRoom = bars.every((bar) => 7 * bar.id.length + 4 < slot);
  for (let at = 0; at < number; at++) {
    const bar = bars[number > 1 ? Math.round((at * (bars.length - 1)) / (number - 1)) : 0], middle = (at + 0.5) / number;
    fill(svg, {}, [
      s("rect", { class: `solid opens ${direction(bar.value) || "base"}`, onclick: bar.open, "shape-rendering": "crispEdges",
        x: x(middle) - width / 2, width, y: y(Math.max(bar.value, 0)), height: Math.max(Math.abs(y(bar.value) - y(0)), 1) }, tip(bar.text)),
      hasRoom && xTick(middle, bar.id)]);
  }
  svg.append(xTitle(`${counted(bars.length, "topic")}, from the largest gain to the largest loss`));
  show(node, svg);
}

function drawCorrelations(node, names, values) {
  const width = node.clientWidth, letters = width < 420 ? 18 : 24;
  const margin = 5.6 * Math.min(letters, Math.max(...names.map((name) => name.length))) + 10;
  const cell = Math.min((width - margin) / names.length, 44), side = cell * names.length;
  const size = { style: { fontSize: `${Math.min(11.5, cell)}px` } };
  show(node,
    s("svg", { width, height: side + margin, role: "img", "aria-label": "Correlations between features" }, names.map((name, row) => [
      fill(label(margin - 6, (row + 0.5) * cell + 4, "end", cut(name, letters), size), {}, [tip(name)]),
      label(0, 0, "end", cut(name, letters), { ...size, transform: `translate(${margin + (row + 0.5) * cell + 4},${side + 6}) rotate(-90)` }),
      names.map((other, column) => s("rect", {
        class: `solid edge ${direction(values[row][column]) || "quiet"}`, "fill-opacity": Math.max(Math.abs(values[row][column]), 0.04),
        x: margin + column * cell, y: row * cell, width: cell, height: cell,
      }, tip(`${name} and ${other}: ${signed(values[row][column], 2)}`)))])),
    legend([["up", "Rank alike (+1)"], ["down", "Rank oppositely (−1)"]]));
}
