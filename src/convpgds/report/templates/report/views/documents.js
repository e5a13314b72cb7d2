// The list of the documents that the page holds.

const PAGE = 30;
const contentsOf = (record) => (hasThemes ? asThemes(record.themes)
  : record.topics.map(([id, share]) => [topicsById.get(id), share]).filter(([topic]) => topic && !topic.background));
const cutNote = ({cut}) => cut > 0 && note(`The last ${count(cut, "character")} of this document did not fit in the page.`);

/** Says so whenever the page holds only some of the documents. */
function holdingNote() {
  if (!data.corpus) return "This page was written without the documents.";
  if (!data.includeText) return "This page leaves out the documents' text, their ids and their columns.";
  const held = data.documents.length, total = data.corpus.documents;
  if (held >= total) return `This page holds ${total > 1 ? "all " : ""}${count(total, "document")}.`;
  if (data.corpus.picked) return `This page holds ${whole(held)} of the ${whole(total)} documents, chosen by its author.`;
  const telling = `${data.scores.byClass ? "some with the right class and some with the wrong one, " : ""}the best of each ${hasThemes ? "theme" : "topic"}`;
  return `This page holds a sample of ${whole(held)} of the ${whole(total)} documents${held ? `: first ${telling}, then others at random` : ""}.`;
}

function documentHeader(record, options, ...more) {
  const details = [...[...record.columns, record.label].filter(Boolean).slice(0, 3).map((cell) => own(clipped(cell, 40))), ...more].filter(Boolean);
  return h("div.about", null, documentLink(record.row, options), h("span.muted", null, between(details, " · ")),
    record.predicted && h("span", null, classChips(record.predicted), isWrong(record) && h("span.wrong", null, "✗ given: ", classChips(record.given))));
}

function documentItem(record, options, text = excerpt(record.text, 0, 260)) {
  const part = ([item, share]) => h("span", null, linkTo(item), " ", h("span.muted", null, percent(share, 0)));
  return h("li", null, documentHeader(record, options), h("p.prose.flowing", {dir: "auto"}, text),
    h("div.links.small", null, contentsOf(record).filter(([, share], place) => !place || share >= 0.1).slice(0, 3).map(part)));
}

/** One page of `records`, with links to the pages on either side. */
function documentPages(records, path, options, toItem) {
  const page = clamp(Math.floor(options.page) || 1, 1, Math.ceil(records.length / PAGE)), first = (page - 1) * PAGE;
  const shown = records.slice(first, first + PAGE);
  const step = (text, to, possible) => h("span", null, possible && h("a", {href: address(path, {...options, page: to})}, text));
  const rows = () => [["id", ...data.corpus.columns, hasThemes ? "theme" : "topic", "share", "text"], ...records.map((record) => {
    const [item, share] = contentsOf(record)[0] ?? [];
    return [record.id, ...record.columns, item?.name, share, record.text];
  })];
  return records.length > 0 && [
    h("ul.documents", null, shown.map(toItem)),
    records.length > PAGE && h("div.steps", null, step("Previous page", page - 1, page > 1),
      h("span.muted", null, `${whole(first + 1)} to ${whole(first + shown.length)} of ${whole(records.length)}`), step("Next page", page + 1, first + PAGE < records.length)),
    saveButtons("Documents", {rows})];
}

function documentsView(_, options) {
  const theme = options.theme ? shownTheme(Number(options.theme)) : undefined;
  const shareIn = (record) => contentsOf(record).find(([item]) => item === theme)?.[1] ?? 0;
  const tests = {wrong: isWrong, ...data.classes.map((_name, number) => (record) => record.predicted?.includes(number))};
  let records = Object.hasOwn(tests, options.class) ? data.documents.filter(tests[options.class]) : data.documents;
  if (theme) records = ranked(records.filter((record) => shareIn(record) >= 0.1), shareIn);

  const choice = (key, title, choices) => h("div", null, h("label", {for: `only-${key}`}, title),
    h("select", {id: `only-${key}`, onchange: (event) => amend(address("documents", {...options, page: null, [key]: event.target.value}))},
      [["", "Any"], ...choices].map(([value, text]) => h("option", {value, selected: `${value}` === options[key]}, clipped(text, 50)))));
  const wrong = data.documents.some(isWrong) ? [["wrong", "Those that the model got wrong"]] : [];
  return [
    heading("Documents"),
    h("p", null, holdingNote()),
    data.documents.length > 0 && h("section.card", null,
      h("div.form", null,
        hasThemes && choice("theme", "Theme", themes.map(({id, name}) => [id, name])),
        data.documents.some((record) => record.predicted) && choice("class", "Class", [...wrong, ...data.classes.entries()]),
        h("span.muted", {role: "status"}, count(records.length, "document"), theme && " with at least 10% of it")),
      documentPages(records, "documents", options, (record) => documentItem(record, {theme: theme?.id}))),
  ];
}
