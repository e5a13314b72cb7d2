// What every page has: elements made without parsing any text, and saving as SVG, PNG or CSV.

const SVG = document.getElementById("namespace").namespaceURI;
const main = document.querySelector("main");

/** Strings among the children become text. Null, false and "" are skipped. */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((each) => each || each === 0));
  return element;
}

/** `h("p.note.small", {id: "x"}, "text")`; `s` does the same for SVG. */
const maker = (create) => (name, attributes, ...children) => {
  const [tag, ...classes] = name.split(".");
  const element = fill(create(tag), attributes, children);
  if (classes.length) element.classList.add(...classes);
  return element;
};
const h = maker((tag) => document.createElement(tag));
const s = maker((tag) => document.createElementNS(SVG, tag));

function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], {type}));
  h("a", {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A spreadsheet would run a cell that starts like a formula, so that gets an apostrophe. */
function toCsv(rows) {
  const cell = (value) => {
    const text = String(value ?? "");
    const safe = /^\s*[=+\-@]|^[\t\r]/.test(text) && !/^[+-]?[\d.,]+(e[+-]?\d+)?%?$/.test(text) ? `'${text}` : text;
    return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  return `\ufeff${rows.map((row) => row.map(cell).join(",")).join("\r\n")}\r\n`;
}

const rowsOf = (table) => [...table.rows].map((row) => [...row.cells].map(
  (cell) => cell.dataset.value ?? cell.textContent.replace(/\s+/g, " ").trim()));

const PAINT = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray",
  "stroke-linecap", "stroke-linejoin", "paint-order", "opacity", "font-family", "font-size", "font-weight", "text-anchor"];

/** The drawing on a light ground, whatever the reader's, with no need of the page's style sheet. */
function toSvg(drawing) {
  const root = document.documentElement, copy = drawing.cloneNode(true), copies = [copy, ...copy.querySelectorAll("*")];
  root.classList.add("saving");
  [drawing, ...drawing.querySelectorAll("*")].forEach((element, place) => {
    const style = getComputedStyle(element), inherited = place && getComputedStyle(element.parentNode);
    for (const name of ["class", "style", "href", "tabindex"]) copies[place].removeAttribute(name);
    for (const name of PAINT) {
      const value = style.getPropertyValue(name);
      if (!inherited || value !== inherited.getPropertyValue(name)) copies[place].setAttribute(name, value);
    }
    if (element.matches(".probe")) copies[place].remove();
  });
  root.classList.remove("saving");
  const {x, y, width, height} = drawing.viewBox.baseVal;
  fill(copy, {width, height}, []).prepend(s("rect", {x, y, width, height, fill: "#fff"}));
  return new XMLSerializer().serializeToString(copy).replace(/[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/g, " ").toWellFormed();
}

/** At twice the size, for programs that take no SVG. */
async function toPng(svg) {
  const image = h("img", {src: `data:image/svg+xml,${encodeURIComponent(svg)}`});
  await image.decode();
  const sheet = h("canvas", {width: 2 * image.width, height: 2 * image.height});
  sheet.getContext("2d").drawImage(image, 0, 0, sheet.width, sheet.height);
  return new Promise((done) => sheet.toBlob(done));
}

/** `drawing` and `rows` are functions, called when the reader asks. Either may be missing. */
function saveButtons(name, {drawing, rows}) {
  const words = name.toLowerCase().replace(/[^\p{L}\p{M}\p{N}]+/gu, "-"), room = /^[ -~]*$/.test(words) ? 160 : 60; // a file's name has 255 bytes
  const stem = [...words].slice(0, room).join("").replace(/^-|-$/g, "") || "figure";
  const button = (kind, type, content) => h("button", {
    type: "button",
    "aria-label": `Save as ${kind}: ${name}`,
    onclick: async () => download(`${stem}.${kind.toLowerCase()}`, type, await content()),
  }, kind);
  return h("div.save", null,
    drawing && [button("SVG", "image/svg+xml", () => toSvg(drawing())), button("PNG", "image/png", () => toPng(toSvg(drawing())))],
    rows && button("CSV", "text/csv", () => toCsv(rows())));
}

// A table or drawing saves its `data-rows` if it has them. A continued table is saved with its start.
for (const each of main.querySelectorAll("table:not(.continued), svg[role=img]")) {
  const name = each.getAttribute("aria-label") ?? each.closest(".card")?.querySelector("h3")?.textContent ?? "table";
  const rows = each.dataset.rows ? () => JSON.parse(each.dataset.rows) : each.rows && (() => rowsOf(each));
  each.after(saveButtons(name, {rows, drawing: !each.rows && (() => each)}));
}

document.getElementById("skip").addEventListener("click", () => main.focus());

// Inside a notebook, a link to "#x" would load the notebook's own address into the frame.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || location.protocol !== "about:") return;
  event.preventDefault();
  location.hash = link.getAttribute("href");
});
