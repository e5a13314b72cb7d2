// A figure is drawn for the width that it gets, so that its text keeps its size on any screen.

const ruler = document.createElement("canvas").getContext("2d");
const FONT = getComputedStyle(document.body).fontFamily;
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

const label = (x, y, text, anchor = "start", style) => s("text", {x, y, dy: ".35em", "text-anchor": anchor, class: style}, text);
const tip = (text) => s("title", null, text);
const linked = (href, ...children) => (href ? s("a", {href}, children) : children);
const canvas = (width, height, ...children) => s("svg", {width, height, viewBox: `0 0 ${width} ${height}`}, children);

/** About `n` round steps from 0, of which the last is at least `most`. */
function ticks(most, n) {
  const rough = (most || 0.01) / n, power = 10 ** Math.floor(Math.log10(rough));
  const step = (n > 2 ? [1, 2, 5, 10] : [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10]).map((factor) => factor * power).find((size) => size >= rough);
  return Array.from({length: Math.max(Math.ceil(most / step - 1e-9), 1) + 1}, (_, place) => place * step);
}
const tickText = (share) => `${Number((100 * share).toPrecision(6))}%`;

/** `draw(width)` returns an SVG element. `rows()` returns its numbers, under a row of titles. */
function figure(name, draw, rows) {
  const holder = h("div.chart.scroll");
  painters.set(holder, (width) => {
    const drawing = draw(width), wide = drawing.viewBox.baseVal.width > width;
    fill(drawing, {role: drawing.querySelector("a") ? "group" : "img", "aria-label": name}, []);
    if (wide) holder.tabIndex = 0;
    else holder.removeAttribute("tabindex");
    holder.replaceChildren(drawing);
  });
  const numbers = () => {
    const [titles, ...body] = rows(), cell = (value) => (typeof value === "number" ? {value, text: `${Number(value.toFixed(4))}`} : value);
    return table(name, titles, body.map((row) => row.map(cell)))[0];
  };
  const save = saveButtons(name, {drawing: () => holder.firstChild, rows});
  return h("figure", null, holder, h("div.under", null, save, folded("As a table", numbers)));
}

function drawCharts() {
  for (const holder of main.querySelectorAll(".chart")) {
    const width = Math.floor(holder.getBoundingClientRect().width);
    if (width && `${width}` !== holder.dataset.width) painters.get(holder)(width);
    holder.dataset.width = width;
  }
}

/** For saving a drawing that the view does not show. Its styles need it to be in the page. */
function briefly(drawing) {
  const holder = main.appendChild(h("div.chart.unseen", null, drawing));
  queueMicrotask(() => holder.remove());
  return drawing;
}
