// A figure is drawn for the width that it gets, so that its text keeps its size on any screen.

const ruler = document.createElement("canvas").getContext("2d");
const FONT = getComputedStyle(document.body).fontFamily;
const SAVED_WIDTH = 900;
const painters = new WeakMap();

function textWidth(text, size = 12) {
  ruler.font = `600 ${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

function fitted(text, width, size = 12) {
  if (textWidth(text, size) <= width) return text;
  const letters = [...text].slice(0, 120);
  while (letters.length > 1 && textWidth(`${letters.join("")}…`, size) > width) letters.pop();
  return `${letters.join("").trimEnd()}…`;
}

function wrapped(text, width, size) {
  const lines = [];
  for (const word of text.split(" ")) {
    if (lines.length && textWidth(`${lines.at(-1)} ${word}`, size) <= width) lines.push(`${lines.pop()} ${word}`);
    else lines.push(fitted(word, width, size));
  }
  return lines;
}

const label = (x, y, text, anchor = "start", style) => s("text", {x, y, dy: ".35em", "text-anchor": anchor, class: style}, text);
const tip = (text) => s("title", null, text);
const linked = (href, ...children) => (href ? s("a", {href}, children) : children);
const moved = (x, y, ...children) => s("g", {transform: `translate(${x} ${y})`}, children);
const canvas = (width, height, ...children) => s("svg", {width, height, viewBox: `0 0 ${width} ${height}`}, children);
/** The mark of a band or a line that goes on past the axis. It points up, unless it is turned. */
const cutMark = (x, y, turn = 0) => s("path.solid.cut", {d: "M-4 1l4-7 4 7z", transform: `translate(${x} ${y}) rotate(${turn})`});

/** About `n` round steps from 0, of which the last is at least `most`. */
function ticks(most, n) {
  const rough = (most || 0.01) / n, power = 10 ** Math.floor(Math.log10(rough));
  const step = (n > 2 ? [1, 2, 5, 10] : [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10]).map((factor) => factor * power).find((size) => size >= rough);
  return Array.from({length: Math.max(Math.ceil(most / step - 1e-9), 1) + 1}, (_, place) => place * step);
}
const tickText = (share) => `${Number((100 * share).toPrecision(6))}%`;

/** `drawing` above its key, whose `entries` are [a mark around 0, 0; its meaning]. False ones are skipped. */
function withKey(drawing, entries) {
  const {width, height} = drawing.viewBox.baseVal, given = entries.filter(Boolean);
  let [x, y] = [10, height + 12];
  const items = given.map(([mark, meaning]) => {
    const text = fitted(meaning, width - 30), length = textWidth(text) + 30;
    if (x > 10 && x + length > width + 16) [x, y] = [10, y + 18];
    x += length;
    return moved(x - length, y, mark, label(13, 0, text));
  });
  return given.length ? canvas(width, y + 10, [...drawing.children], s("g.key", null, items)) : drawing;
}

/** The drawing under its title and above its note and source, for a slide. Its styles need it to be in the page. */
function forSaving(title, draw, note) {
  const MARGIN = 24, drawing = draw(SAVED_WIDTH), {width, height} = drawing.viewBox.baseVal, room = Math.max(width, 560);
  const heading = wrapped(title, room, 19), top = MARGIN + 26 * heading.length + 10;
  const source = `From “${document.querySelector("h1").textContent}”: ${document.querySelector(".masthead p").textContent}.`;
  const notes = [note, source].filter(Boolean).flatMap((text) => wrapped(text, room, 12));
  const whole = canvas(room + 2 * MARGIN, top + height + 17 * notes.length + MARGIN + 8,
    heading.map((line, place) => label(MARGIN, MARGIN + 26 * place + 10, line, "start", "heading")),
    moved(MARGIN, top, [...drawing.children]),
    notes.map((line, place) => label(MARGIN, top + height + 17 * place + 20, line)));
  const holder = main.appendChild(h("div.chart.unseen", null, whole));
  queueMicrotask(() => holder.remove());
  return whole;
}

/** `draw(width)` returns an SVG element. `rows()` returns its numbers, under a row of titles. `note` says how to read it. */
function figure(title, draw, rows, note) {
  const holder = h("div.chart.scroll");
  painters.set(holder, (width) => {
    const drawing = draw(width), wide = drawing.viewBox.baseVal.width > width;
    fill(drawing, {role: drawing.querySelector("a") ? "group" : "img", "aria-label": title}, []);
    if (wide) holder.tabIndex = 0;
    else holder.removeAttribute("tabindex");
    holder.replaceChildren(drawing);
  });
  const numbers = () => {
    const MOST = 500, [titles, ...body] = rows();
    const cell = (value) => (typeof value === "number" ? {value, text: `${Number(value.toFixed(4))}`} : value);
    return [table(title, titles, body.slice(0, MOST).map((row) => row.map(cell)))[0], body.length > MOST && remark(`The CSV has all ${count(body.length, "row")}.`)];
  };
  const save = saveButtons(title, {drawing: () => forSaving(title, draw, note), rows});
  return h("figure", null, holder, h("div.under", null, save, folded("As a table", numbers)), note && h("figcaption", null, note));
}

const repaint = (holder) => painters.get(holder)(Number(holder.dataset.width));

function drawCharts() {
  const holders = [...main.querySelectorAll(".chart")], widths = holders.map((holder) => Math.floor(holder.getBoundingClientRect().width));
  holders.forEach((holder, place) => {
    const before = holder.dataset.width;
    holder.dataset.width = widths[place];
    if (widths[place] && holder.dataset.width !== before) repaint(holder);
  });
}
