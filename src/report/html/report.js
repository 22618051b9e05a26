// Sorting, folding and zooming. The page reads and prints without any of it.
"use strict";

const FOLDED_ROWS = 15; // as in report.css
const SECONDS = { s: 1, ms: 1e-3, us: 1e-6, ns: 1e-9, ps: 1e-12 };
const collator = new Intl.Collator("en", { numeric: true });

function button(label, action) {
  const element = document.createElement("button");
  element.textContent = label;
  element.addEventListener("click", action);
  return element;
}

function controls(...children) {
  const element = document.createElement("p");
  element.className = "controls note";
  element.append(...children);
  return element;
}

// Tables

// A count, a share, a time, or the top of a range such as "0..38". NaN for other text.
function numberIn(text) {
  const match = /^(?:[\d,]+\.\.)?([-+]?[\d,]+(?:\.\d+)?) ?(%|[munp]?s)?$/.exec(text);
  if (!match) return text === "unbounded" ? Number.MAX_VALUE : NaN;
  return Number(match[1].replaceAll(",", "")) * (SECONDS[match[2]] ?? 1);
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const keyed = Array.from(body.rows, (row) => {
    const text = row.cells[heading.cellIndex].textContent;
    return { row, text, number: numberIn(text) };
  });
  const numeric = keyed.every(({ text, number }) => text === "" || !Number.isNaN(number));
  const before = heading.getAttribute("aria-sort");
  const falling = before ? before === "ascending" : numeric;
  const order = numeric ? (a, b) => a.number - b.number : (a, b) => collator.compare(a.text, b.text);
  keyed.sort((a, b) =>
    !a.text || !b.text ? !a.text - !b.text : falling ? order(b, a) : order(a, b));
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", falling ? "descending" : "ascending");
  for (const { row } of keyed) body.append(row);
}

for (const heading of document.querySelectorAll("table.data th")) {
  heading.tabIndex = 0;
  heading.addEventListener("click", () => sortBy(heading));
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(heading));
}

const unfolders = new Map();
for (const table of document.querySelectorAll("table.long")) {
  const count = table.tBodies[0].rows.length;
  if (count <= FOLDED_ROWS + 3) continue;
  const unfold = () => {
    table.classList.remove("folded");
    more.remove();
  };
  const more = controls(button(`Show all ${count.toLocaleString("en")} rows`, unfold));
  table.classList.add("folded");
  table.parentNode.after(more);
  unfolders.set(table, unfold);
}

// Listings

for (const section of document.querySelectorAll("section")) {
  const listings = section.querySelectorAll("details");
  const setAll = (open) => () => listings.forEach((listing) => (listing.open = open));
  if (listings.length > 1)
    listings[0].before(controls(button("Open all", setAll(true)), " ",
      button("Close all", setAll(false)), " Those that are open get printed."));
}

// A line and its instructions light up together.
let lit = [];
document.addEventListener("mouseover", ({ target }) => {
  const row = target.closest("tr[data-line]");
  if (row && lit.includes(row)) return;
  lit.forEach((each) => each.classList.remove("lit"));
  const selector = row && `tr[data-line="${row.dataset.line}"]`;
  lit = row ? [...row.closest(".panes").querySelectorAll(selector)] : [];
  lit.forEach((each) => each.classList.add("lit"));
});

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  const listing = target.closest("details");
  if (listing) listing.open = true;
  unfolders.get(target.closest("table"))?.();
  target.scrollIntoView({ block: target.matches("tr") ? "center" : "start" });
}
addEventListener("hashchange", reveal);
reveal();

// Flame graphs and timelines

for (const chart of document.querySelectorAll(".spans")) {
  const hint = "Click a box to zoom in on it.";
  const caption = controls(hint);
  const zoom = (start, width, ...words) => {
    chart.style.setProperty("--x0", start);
    chart.style.setProperty("--w0", Math.max(width, 1e-9));
    caption.replaceChildren(...words);
  };
  chart.after(caption);
  chart.addEventListener("click", (event) => {
    const box = event.target.closest("a");
    if (!box) return;
    event.preventDefault();
    const link = document.createElement("a");
    link.textContent = box.title;
    if (box.hash) link.href = box.hash;
    zoom(box.style.getPropertyValue("--x"), box.style.getPropertyValue("--w"),
      button("Zoom out", () => zoom(0, 1, hint)), " ", link);
  });
}
