// The table of rows. Only one page of it is in the document, and text only ever goes in as text.
const PAGE = 25;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const collator = new Intl.Collator(undefined, { numeric: true });

// A cell is text, or [text, the number that it sorts by, its tone].
const all = data.rows.map(([cells, details]) => ({
  cells: cells.map((cell) => (Array.isArray(cell) ? cell : [cell, null, ""])),
  details,
}));
let shown = all;
let start = 0;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function draw() {
  byId("rows").tBodies[0].replaceChildren(...shown.slice(start, start + PAGE).map(line));
  const [first, last, total] = [start + 1, Math.min(start + PAGE, shown.length), shown.length].map((n) => n.toLocaleString("en"));
  byId("place").textContent = shown.length ? `${first} to ${last} of ${total}` : "none";
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE >= shown.length;
}

function line(row) {
  const cells = row.cells.map(([text, , tone], column) =>
    make("td", data.columns[column][1], tone ? make("span", `mark ${tone}`, text) : text),
  );
  const opener = make("button", "opener", "›");
  opener.ariaLabel = "Details";
  opener.ariaExpanded = false;
  const element = make("tr", "row", make("td", "", opener), ...cells);
  element.addEventListener("click", () => {
    const opens = opener.ariaExpanded === "false";
    opener.ariaExpanded = opens;
    if (opens) element.after(details(row));
    else element.nextSibling.remove();
  });
  return element;
}

function details(row) {
  const facts = row.details.flatMap(([label, text]) => [make("dt", "", label), make("dd", "text scrolls", text)]);
  const cell = make("td", "", make("dl", "facts", ...facts));
  cell.colSpan = data.columns.length + 1;
  return make("tr", "details", cell);
}

function filter() {
  const wanted = byId("filter").value.trim().toLowerCase();
  const has = (text) => text.toLowerCase().includes(wanted);
  shown = all.filter((row) => row.cells.some(([text]) => has(text)) || row.details.some(([, text]) => has(text)));
  turnTo(0);
}

function turnTo(row) {
  start = row;
  draw();
}

// Empty cells go last, whichever way the rest run.
function sort(header, column) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentNode.children) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  all.sort((one, other) => {
    const [[a, x], [b, y]] = [one.cells[column], other.cells[column]];
    return !a || !b ? !a - !b : sign * (x === null ? collator.compare(a, b) : x - y);
  });
  filter();
}

const headers = data.columns.map(([label, className], column) => {
  const header = make("th", className, make("button", "", label));
  header.addEventListener("click", () => sort(header, column));
  return header;
});
byId("rows").tHead.rows[0].append(make("td", ""), ...headers);
byId("filter").addEventListener("input", filter);
byId("previous").addEventListener("click", () => turnTo(start - PAGE));
byId("next").addEventListener("click", () => turnTo(start + PAGE));
draw();
