// Picks a member of a front, and sorts, filters and pages a table of evaluations.

// By element. A refresh changes elements in place, so the reader's choices outlive it.
const picks = new WeakMap();
const tables = new WeakMap();
// The last cells of a row are its worker, failure and info. The third is its state.
const [TEXTS, STATE] = [3, 2];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function pick(front, wanted = picks.get(front)) {
  const genomes = [...front.querySelectorAll("[data-genome]")];
  const place = Math.max(0, Math.min(Number(wanted ?? front.dataset.front), genomes.length - 1));
  if (wanted !== undefined) picks.set(front, place);
  genomes.forEach((genome, at) => (genome.hidden = at !== place));
  for (const mark of front.querySelectorAll("[data-member]")) {
    mark.classList.toggle("picked", Number(mark.dataset.member) === place);
  }
}

function figure(value) {
  if (typeof value !== "number") return value ?? "";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) return value.toExponential(3);
  return value.toLocaleString("en", Number.isInteger(value) ? {} : { maximumSignificantDigits: 6 });
}

function drawTable(holder) {
  if (!tables.has(holder)) tables.set(holder, { column: 0, way: -1, page: 0 });
  const view = tables.get(holder);
  if (view.text !== holder.dataset.rows) Object.assign(view, { text: holder.dataset.rows, data: JSON.parse(holder.dataset.rows) });
  const { names, rows, page: size } = view.data;
  const { state, text } = holder.previousElementSibling.elements;
  const wanted = text.value.trim().toLowerCase();
  const has = (cell) => cell?.toLowerCase().includes(wanted);
  const passing = rows.filter((row) => ["", row[STATE]].includes(state.value) && (!wanted || row.slice(-TEXTS).some(has)));
  // An empty cell comes last either way.
  const order = (a, b) => (a === null) - (b === null) || view.way * ((a > b) - (a < b));
  passing.sort((a, b) => order(a[view.column], b[view.column]));
  const pages = Math.max(1, Math.ceil(passing.length / size));
  view.page = Math.min(view.page, pages - 1);
  const look = JSON.stringify([view.column, view.way, view.page, state.value, wanted]);
  if (view.look === look && view.drawn === view.text) return;
  Object.assign(view, { look, drawn: view.text });

  const button = (name, label, change, disabled = false) => {
    const onclick = () => (Object.assign(view, change), drawTable(holder));
    return element("button", { type: "button", name, onclick, disabled }, label);
  };
  const columns = [...names.keys()].filter((column) => rows.some((row) => row[column] !== null));
  const classOf = (column) => (rows.some((row) => typeof row[column] === "number") ? "number" : "text");
  const classes = names.map((_, column) => classOf(column));
  const heading = (column) => {
    const isSorted = column === view.column;
    const ariaSort = isSorted ? (view.way > 0 ? "ascending" : "descending") : null;
    const change = { column, way: isSorted ? -view.way : 1, page: 0 };
    return element("th", { className: classes[column], ariaSort }, button(`sort ${column}`, names[column], change));
  };
  const cell = (row) => (column) => {
    const className = `${classes[column]}${column === STATE && row[STATE] === "failed" ? " bad" : ""}`;
    return element("td", { className, title: row[column] ?? "" }, figure(row[column]));
  };
  const shown = passing.slice(view.page * size, (view.page + 1) * size);
  const body = element("tbody", {}, ...shown.map((row) => element("tr", {}, ...columns.map(cell(row)))));
  const table = element("table", { className: "compact" }, element("thead", {}, element("tr", {}, ...columns.map(heading))), body);
  const pager = element(
    "nav",
    { className: "pager" },
    button("previous", "Previous", { page: view.page - 1 }, view.page === 0),
    element("span", {}, passing.length ? `Page ${view.page + 1} of ${pages}` : "None passes the filter"),
    button("next", "Next", { page: view.page + 1 }, view.page === pages - 1),
  );
  const focused = holder.contains(document.activeElement) && document.activeElement.name;
  const scrolled = holder.firstElementChild?.scrollLeft ?? 0;
  holder.replaceChildren(element("div", { className: "scroll" }, table), pager);
  holder.firstElementChild.scrollLeft = scrolled;
  [...holder.querySelectorAll("button")].find((one) => one.name === focused)?.focus({ preventScroll: true });
}

function update() {
  document.querySelectorAll("[data-front]").forEach((front) => pick(front));
  document.querySelectorAll("[data-rows]").forEach(drawTable);
}

document.addEventListener("click", ({ target, clientX, clientY }) => {
  // Dots overlap, and are small for a finger.
  const distance = (dot) => {
    const { x, y, width, height } = dot.getBoundingClientRect();
    return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
  };
  const dots = [...(target.closest(".scatter")?.querySelectorAll("[data-member]") ?? [])];
  const mark = dots.sort((a, b) => distance(a) - distance(b))[0] ?? target.closest("[data-member]");
  if (mark) pick(mark.closest("[data-front]"), mark.dataset.member);
});
document.addEventListener("keydown", (event) => {
  const [front, step] = [event.target.closest?.("[data-front]"), { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
  if (front && step) pick(front, Number(picks.get(front) ?? front.dataset.front) + step);
});
// Without a coordinator behind the page, or with every row at hand, there is nothing more to fetch.
document.addEventListener("submit", (event) => {
  if (event.target.matches(".filter:not(:has(button:not([hidden])))")) event.preventDefault();
});
document.addEventListener("input", update);
document.addEventListener("drawn", update);
update();
