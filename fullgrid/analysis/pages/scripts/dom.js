"use strict";
// Building elements and tables. Names from a sweep are only ever set as text.
const byId = (id) => document.getElementById(id);

function dressed(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (value !== undefined) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const make = (tag, attributes = {}, ...children) => dressed(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) => dressed(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const caption = (text) => make("p", { class: "caption" }, text);

// What has not changed is left alone. What has keeps its focus and its scrolling.
function fill(id, ...children) {
  const node = byId(id);
  const next = dressed(node.cloneNode(), {}, children);
  if (node.isEqualNode(next)) return;
  const { choice, value } = node.contains(document.activeElement) ? document.activeElement.dataset : {};
  const { scrollLeft, scrollTop } = node.querySelector(".scroll") ?? {};
  node.replaceChildren(...next.childNodes);
  node.querySelector(".scroll")?.scrollTo(scrollLeft, scrollTop);
  const same = ({ dataset }) => dataset.choice === choice && dataset.value === value;
  [...node.querySelectorAll("[data-choice]")].find(same)?.focus({ preventScroll: true });
}

function showOptions(id, names, current) {
  fill(id, ...names.map((name) => make("option", { value: name }, name)));
  byId(id).value = current;
}

// Long names may wrap after their separators, so that the last columns stay in sight.
const breakable = (text) => make("bdi", {}, ...text.split(/(?<=[+/,(]|\w{6}_)/).flatMap((piece) => [piece, make("wbr")]));

// A cell is a text or an element. `shades` run from 0 to 1, and `lines` are the rows' attributes.
function showTable(id, table) {
  if (table.missing) return fill(id, caption(table.missing));
  const { header, rows, right, shades, lines, names = header } = table;
  const cell = (tag, content, column, attributes) => {
    const kind = right[column] ? "number" : content.matches?.(".strip, .ends") ? "drawn" : undefined;
    const isName = typeof content === "string" && content && !(tag === "td" && right[column]);
    return make(tag, { class: kind, ...attributes }, isName ? breakable(content) : content);
  };
  const head = make("tr", {}, ...header.map((name, c) => cell("th", name, c, { "aria-sort": table.sorts?.[c] })));
  const body = rows.map((row, r) =>
    make("tr", lines?.[r], ...row.map((content, c) => cell("td", content, c, { "data-name": names[c], style: shades && `--shade: ${shades[r][c]}` }))));
  fill(id, make("div", { class: "scroll" }, make("table", {}, make("thead", {}, head), make("tbody", {}, ...body))), caption(table.caption ?? ""));
}
