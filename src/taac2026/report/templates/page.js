"use strict";

const SHORT_TABLE = 12; // rows shown until the reader asks for all
const REACH = 60; // pixels from the pointer to a chart's nearest point
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Tooltips

const tip = document.getElementById("tip");
let marked = null;

function nearestPoint(chart, event) {
  const box = chart.getBoundingClientRect();
  let nearest = null;
  let least = REACH;
  for (const point of all("circle", chart)) {
    const distance = Math.hypot(
      box.left + point.cx.baseVal.value - event.clientX,
      box.top + point.cy.baseVal.value - event.clientY,
    );
    if (distance < least) [nearest, least] = [point, distance];
  }
  return nearest;
}

function mark(element) {
  marked?.classList.remove("marked");
  element?.classList.add("marked");
  marked = element;
  tip.hidden = !element;
}

function showTip(event) {
  const chart = event.target.closest(".frame")?.firstElementChild;
  mark(chart ? nearestPoint(chart, event) : event.target.closest("[data-tip]"));
  if (!marked) return;
  tip.textContent = marked.dataset.tip;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const above = event.clientY - tip.offsetHeight - 12;
  tip.style.left = `${Math.max(Math.min(event.clientX + 12, room), 0)}px`;
  tip.style.top = `${above < 0 ? event.clientY + 20 : above}px`;
}

document.body.addEventListener("pointermove", showTip);
document.body.addEventListener("pointerdown", showTip);
addEventListener("scroll", () => mark(null));

// Tables

function sortRows(body, head) {
  const figures = head.classList.contains("figure");
  const descending = head.ariaSort ? head.ariaSort === "ascending" : figures;
  for (const other of head.parentElement.children) other.ariaSort = null;
  head.ariaSort = descending ? "descending" : "ascending";
  const cell = (row) => row.cells[head.cellIndex];
  const known = [...body.rows].filter((row) => !figures || cell(row).dataset.order);
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = figures
    ? (a, b) => a.dataset.order - b.dataset.order
    : (a, b) => collator.compare(a.textContent, b.textContent);
  known.sort((a, b) => (descending ? -1 : 1) * compare(cell(a), cell(b)));
  body.prepend(...known); // undefined values stay last
}

function enhance(block) {
  const body = block.querySelector("tbody");
  const long = body.rows.length > SHORT_TABLE + 3;
  const filter = Object.assign(document.createElement("input"), {
    type: "search",
    placeholder: "Filter",
    ariaLabel: "Filter rows",
  });
  const toggle = document.createElement("button");
  let whole = !long;

  function refresh() {
    const wanted = filter.value.toLowerCase();
    let matches = 0;
    for (const row of body.rows) {
      const found = row.textContent.toLowerCase().includes(wanted);
      matches += found;
      row.hidden = !found || (!whole && matches > SHORT_TABLE);
    }
    toggle.disabled = matches <= SHORT_TABLE;
    if (toggle.disabled) toggle.textContent = `${matches} of ${body.rows.length} rows`;
    else toggle.textContent = whole ? "Show fewer" : `Show all ${matches}`;
  }

  filter.oninput = refresh;
  toggle.onclick = () => {
    whole = !whole;
    refresh();
  };
  for (const button of all("th button", block)) {
    button.onclick = () => {
      sortRows(body, button.parentElement);
      refresh();
    };
  }
  if (long) {
    const tools = Object.assign(document.createElement("div"), { className: "tools" });
    tools.append(filter, toggle);
    block.querySelector("summary").after(tools);
    refresh();
  }
}

all("details.table").forEach(enhance);

// Navigation

const links = all("nav a");
const sections = all("section");

function markCurrent() {
  const current = sections.findLastIndex((s) => s.getBoundingClientRect().top < 120);
  links.forEach((link, place) => link.classList.toggle("current", place === Math.max(current, 0)));
}

addEventListener("scroll", markCurrent);
markCurrent();

// In a notebook the page has no address, and a link would load the notebook into its own frame.
if (location.protocol === "about:") {
  links.forEach((link, place) => {
    link.onclick = (event) => {
      event.preventDefault();
      scrollBy(0, sections[place].getBoundingClientRect().top - 48);
    };
  });
}
