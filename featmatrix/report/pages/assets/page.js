"use strict";
// Whatever comes from documents, topics or runs enters the page as a text node, and in no other way.

const DATA = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(3)) if (child || child === 0) node.append(child);
  return node;
}

const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

function show(node, ...children) {
  node.replaceChildren();
  fill(node, {}, children);
}

function withMarks(text, words) {
  const marks = new Set(words), parts = [""];
  for (const piece of text.split(new RegExp(DATA.word))) {
    if (marks.has(piece)) parts.push(h("mark", {}, piece), "");
    else parts[parts.length - 1] += piece;
  }
  return parts;
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
