// Headings, cards, tables and links.

const heading = (...children) => h("h2", {tabindex: -1}, children);
const remark = (...children) => h("p.muted.small", null, children);
const note = (...children) => h("p.note", null, children);
const card = (title, ...children) => h("section.card", null, h("h3", null, title), children);
const cardHead = (title, tools) => h("div.card-head", null, h("h3", null, title), tools);
const columns = (...cards) => h("div.columns", null, cards);
const scrolling = (label, child) => h("div.scroll", {tabindex: 0, role: "group", "aria-label": label}, child);

const unmade = new WeakMap();

/** Made when it is first opened. */
function folded(summary, make) {
  const details = h("details", null, h("summary", null, summary));
  unmade.set(details, make);
  details.addEventListener("toggle", () => {
    if (details.open) unfold(details);
    drawCharts();
  });
  return details;
}

function unfold(details) {
  fill(details, {open: true}, [unmade.get(details)?.()]);
  unmade.delete(details);
}

/** A cell is text, an element or, for a number, {value, text, bar}. CSV gets the `value`, or else all of `plain()`. */
function table(name, titles, rows, plain) {
  const isNumber = (cell) => cell?.constructor === Object;
  const toCell = (cell) => (isNumber(cell)
    ? h("td.number", {"data-value": cell.value, class: cell.bar != null && "bar", style: cell.bar != null && `--share: ${cell.bar}`}, cell.text)
    : h("td", null, typeof cell === "string" ? own(cell) : cell));
  const head = titles.map((title, place) => h(isNumber(rows[0]?.[place]) ? "th.number" : "th", {scope: "col"}, title));
  const element = h("table", null, h("thead", null, h("tr", null, head)), h("tbody", null, rows.map((row) => h("tr", null, row.map(toCell)))));
  return [scrolling(name, element), saveButtons(name, {rows: plain ?? (() => rowsOf(element))})];
}
const wholeCell = (value) => ({value, text: whole(value)});
const shareCell = (value, bar) => ({value, text: percent(value, 1), bar});

/** Such as "#document/12?show=evidence". Empty options are left out. */
function address(path, options = {}) {
  const query = `${new URLSearchParams(Object.entries(options).filter(([, value]) => value != null && value !== ""))}`;
  return `#${path}${query && `?${query}`}`;
}

/** Themes and topics are drawn alike. A topic takes the colour of its theme, if it has one. */
const isTheme = (item) => "parts" in item;
const addressOf = (item) => `#${isTheme(item) ? "theme" : "topic"}/${item.id}`;
const themeOfTopic = (id) => allThemes.find((theme) => theme.topics.includes(id));
const colourOf = (item) => `c${item.family ?? themeOfTopic(item.id)?.family ?? 7}`;
const badge = (item, colour = colourOf(item)) => h(`span.badge.${colour}`, {class: !isTheme(item) && "square"}, item.id);
const linkTo = (item, colour) => h("a.named", {href: addressOf(item)}, badge(item, colour), " ", own(item.name));
/** Subthemes differ in colour within their theme, and the largest has the theme's own. */
const subthemeColour = (subtheme, theme) => `c${(theme.family + theme.subthemes.indexOf(subtheme)) % 7}`;
function subthemeLink(subtheme) {
  const href = filterLink({theme: ownerOfSubtheme(subtheme).id, subtheme: subtheme.id});
  return h(href ? "a" : "span", {href}, own(subtheme.name));
}
const topicLink = (id, colour) => (topicsById.has(id) ? linkTo(topicsById.get(id), colour) : `topic ${id}`);
const classChips = (numbers) => (numbers.length ? between(numbers.map((number) => h("span.chip", null, own(data.classes[number]))), " ") : "none");

/** By its id. Where several share one, the row tells them apart. */
const documentAddress = ({id, row}, options) => address(`document/${encodeURIComponent(id)}`, {...options, row: documentsById.get(id).length > 1 ? row : null});

function documentLink(row, options) {
  const record = documentsByRow.get(row);
  return record && h("a", {href: documentAddress(record, options)}, "Document ", own(clipped(record.id, 60)));
}

/** A sentence with one phrase marked, and the way to its document. */
function quotation([row, before, phrase, after]) {
  const source = documentLink(row, {q: `"${phrase}"`});
  return h("blockquote", null, h("bdi", null, before, h("mark", null, phrase), after), source && [" ", h("span.source", null, source)]);
}

/** A view of one of `items`, with links to the others beside it. */
function withSiblings(label, items, current, ...content) {
  const link = (item) => fill(linkTo(item), {"aria-current": item === current && "page", title: item.name}, []);
  const place = items.indexOf(current);
  const step = (text, item) => h("span", null, item && [text, linkTo(item)]);
  return h("div.with-siblings", null,
    h("div", null, content, place >= 0 && h("div.steps", null, step("Previous: ", items[place - 1]), step("Next: ", items[place + 1]))),
    h("nav.siblings", {"aria-label": label}, items.map(link)));
}
