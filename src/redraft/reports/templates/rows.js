// The table of rows. Only one page of it is in the document, and text only ever goes in as text.
// The filter, the order and the page live in the URL's fragment, so that links, Back and reloading all work.
const PAGE = 25;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const collator = new Intl.Collator(undefined, { numeric: true });

// A cell is text, or [text, the number that it sorts by, its tone, its note].
const all = data.rows.map(([cells, details, runs, tags, rounds]) => ({
  cells: cells.map((cell) => (Array.isArray(cell) ? cell : [cell, null, "", ""])),
  details,
  runs,
  tags,
  rounds,
}));

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

const fragment = () => new URLSearchParams(location.hash.slice(1));

function view() {
  const given = fragment();
  const column = parseInt(given.get("sort"));
  return {
    filter: given.get("filter") ?? "",
    column: column in data.columns ? column : null,
    descends: given.has("descending"),
    page: parseInt(given.get("page")) || 1,
  };
}

// A key with the value null is dropped. Any change but that of the page leads back to the first.
function go(changes, how = "pushState") {
  const next = fragment();
  for (const [key, value] of Object.entries({ page: null, ...changes })) {
    if (value === null) next.delete(key);
    else next.set(key, value);
  }
  history[how](null, "", `#${next}`);
  draw();
}

// Without case, accents or differences in spacing.
const folded = (text) =>
  text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replaceAll("ß", "ss").replace(/\s+/g, " ").trim();

function matching(filter) {
  const wanted = folded(filter);
  if (!wanted) return all;
  const tagged = all.filter((row) => (row.foldedTags ??= row.tags.map(folded)).includes(wanted));
  return tagged.length ? tagged : all.filter((row) => (row.words ??= wordsOf(row)).includes(wanted));
}

function wordsOf({ cells, details, runs, tags }) {
  return folded([...cells.map(([text]) => text), ...[...details, ...runs].map(([, text]) => text), ...tags].join("\0"));
}

// Empty cells go last, whichever way the rest run.
function sorted(rows, { column, descends }) {
  if (column === null) return rows;
  const sign = descends ? -1 : 1;
  return rows.toSorted((one, other) => {
    const [[a, x], [b, y]] = [one.cells[column], other.cells[column]];
    return !a || !b ? !a - !b : sign * (x === null ? collator.compare(a, b) : x - y);
  });
}

function draw() {
  const now = view();
  const shown = sorted(matching(now.filter), now);
  const pages = Math.ceil(shown.length / PAGE);
  const page = Math.max(1, Math.min(now.page, pages));
  const start = (page - 1) * PAGE;
  byId("rows").tBodies[0].replaceChildren(...shown.slice(start, start + PAGE).map(line));
  const [first, last, total] = [start + 1, Math.min(start + PAGE, shown.length), shown.length].map((n) => n.toLocaleString("en"));
  byId("place").textContent = shown.length ? `${first} to ${last} of ${total}` : "none";
  Object.assign(byId("previous"), { disabled: page === 1, onclick: () => go({ page: page - 1 }) });
  Object.assign(byId("next"), { disabled: page >= pages, onclick: () => go({ page: page + 1 }) });
  if (byId("filter").value !== now.filter) byId("filter").value = now.filter;
  const order = now.descends ? "descending" : "ascending";
  headers.forEach((header, column) => (header.ariaSort = column === now.column ? order : null));
}

function line(row) {
  const cells = row.cells.map(([text, , tone, note], column) => {
    const content = tone ? make("span", `mark ${tone}`, text) : text;
    return make("td", data.columns[column][1], content, note && make("small", "", note));
  });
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
  const fact = (label, className, content) => [make("dt", "", label), make("dd", className, content)];
  const facts = [
    ...row.details.flatMap(([label, text]) => fact(label, "text scrolls", text)),
    ...(row.rounds.length ? fact("Rounds", "", make("ol", "rounds", ...row.rounds.map(roundLine))) : []),
    ...row.runs.flatMap(([label, id]) => fact(label, "", runLink(id))),
  ];
  const cell = make("td", "", make("dl", "facts", ...facts));
  cell.colSpan = data.columns.length + 1;
  return make("tr", "details", cell);
}

function roundLine([number, text, fate, note]) {
  const mark = make("span", `mark ${fate === "best" ? "good" : "plain"}`, fate);
  return make("li", "", make("b", "", `Round ${number}`), text, mark, note && make("p", "note text", note));
}

// Only a served page has other pages to link to.
function runLink(id) {
  const { runs } = document.body.dataset;
  return runs ? Object.assign(make("a", "", id), { href: runs + encodeURIComponent(id) }) : id;
}

const headers = data.columns.map(([label, className], column) => {
  const header = make("th", className, make("button", "", label));
  header.addEventListener("click", () => go({ sort: column, descending: header.ariaSort === "ascending" ? "" : null }));
  return header;
});
byId("rows").tHead.rows[0].append(make("td", ""), ...headers);

// Typing makes one step for Back, and not one for each letter.
byId("filter").addEventListener("input", ({ target }) =>
  go({ filter: target.value || null }, view().filter ? "replaceState" : "pushState"),
);
document.addEventListener("click", ({ target }) => {
  // Later, so that Back returns to where the link was.
  if (target.closest(".to-rows")) setTimeout(() => byId("all-rows").scrollIntoView());
});
addEventListener("hashchange", draw);
draw();
