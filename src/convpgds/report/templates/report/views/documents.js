// The documents that pass the filter: as a list, on the map, and in numbers.

const PAGE = 20;
const contentsOf = (record) => (hasThemes ? asThemes(record.themes)
  : record.topics.map(([id, share]) => [topicsById.get(id), share]).filter(([topic]) => topic && !topic.background));
const cutNote = ({cut}) => cut > 0 && note(`The last ${count(cut, "character")} of this document did not fit in the page.`);
const chanceOf = (record, number) => record.chances?.find(([each]) => each === number)?.[1];

/** Says so whenever the page holds only some of the documents. */
function holdingNote() {
  if (!data.corpus) return "This page was written without the documents.";
  if (!data.includeText) return "This page leaves out the documents' text, their ids and their columns.";
  const held = data.documents.length, total = data.corpus.documents;
  if (holdsAll) return `This page holds ${total > 1 ? "all " : ""}${count(total, "document")}.`;
  if (data.corpus.picked) return `This page holds ${whole(held)} of the ${whole(total)} documents, chosen by its author.`;
  const telling = `${data.scores.byClass ? "some with the right class and some with the wrong one, " : ""}the best of each ${hasThemes ? "theme" : "topic"}`;
  return `This page holds a sample of ${whole(held)} of the ${whole(total)} documents${held ? `: first ${telling}, then some of each kind, then others at random` : ""}.`;
}

function documentHeader(record, options, ...more) {
  const details = [...[...new Set([...record.columns, record.label])].filter(Boolean).slice(0, 3).map((cell) => own(clipped(cell, 40))), ...more].filter(Boolean);
  const chances = (numbers) => !data.multilabel && [" ", percent(chanceOf(record, numbers[0]), 0)];
  return h("div.about", null, documentLink(record.row, options), h("span.muted", null, between(details, " · ")),
    record.predicted && h("span", null, classChips(record.predicted), chances(record.predicted),
      isWrong(record) && h("span.wrong", null, " ✗ given: ", classChips(record.given), chances(record.given))),
    record.status !== "ok" && h("span.doubt", null, STATUS_NAMES[record.status]));
}

/** It opens on the words that were looked for, or else on the longest passage of the theme. */
function documentItem(record, options) {
  const LENGTH = 280, pattern = searchPattern(options.q), theme = options.theme != null && shownTheme(Number(options.theme));
  const passage = () => theme && ranked(stretchesOf(record).filter((each) => each.theme === theme), ({start, end}) => end - start)[0]?.start;
  const start = record.text.length <= LENGTH ? 0 : pattern ? Math.max(record.text.search(pattern) - 90, 0) : passage() || 0;
  const part = ([item, share]) => h("span", null, linkTo(item), " ", h("span.muted", null, percent(share, 0))), {subtheme} = mainOf(record);
  const listed = contentsOf(record).filter(([item, share], place) => !place || item === theme || (place < 3 && share >= 0.1));
  return h("li", null, documentHeader(record, options), h("p.prose.flowing", {dir: "auto"}, emphasised(excerpt(record.text, start, LENGTH), null, pattern)),
    h("div.links.small", null, listed.map(part), subtheme && h("span.muted", null, "subtheme: ", subthemeLink(subtheme))));
}

/** What the list shows of every one of `records`, in plain columns. The share is of the theme on its left. */
function documentRows(records, filter) {
  const asked = filter.theme && themesById.get(ownerOf(Number(filter.theme))), names = (numbers) => numbers?.map((number) => data.classes[number]).join(";");
  const subject = (record) => (hasThemes ? asked || mainOf(record).theme : contentsOf(record)[0]?.[0]), noun = hasThemes ? "theme" : "topic";
  const finer = (record) => subthemesById.get(Number(filter.subtheme)) ?? (subject(record) === mainOf(record).theme ? mainOf(record).subtheme : undefined);
  const chance = (record, numbers) => (data.multilabel ? undefined : chanceOf(record, numbers?.[0]));
  const columns = [
    ["id", ({id}) => id],
    ...data.corpus.columns.map((name, place) => [name, (record) => record.columns[place]]),
    !data.corpus.columns.includes("label") && ["label", ({label}) => label],
    [noun, (record) => subject(record)?.id],
    [`${noun}_name`, (record) => subject(record)?.name],
    ["share", (record) => contentsOf(record).find(([item]) => item === subject(record))?.[1].toFixed(3)],
    ["subtheme", (record) => finer(record)?.id],
    ["subtheme_name", (record) => finer(record)?.name],
    ["predicted", ({predicted}) => names(predicted)],
    ["predicted_chance", (record) => chance(record, record.predicted)],
    ["given", ({given}) => names(given)],
    ["given_chance", (record) => chance(record, record.given)],
    ["status", ({status}) => status],
    ["text", ({text}) => text],
  ].filter((column) => column && data.documents.some((record) => column[1](record) != null));
  return [columns.map(([name]) => name), ...records.map((record) => columns.map(([, read]) => read(record)))];
}

/** One page of `records`, whose number is the option `key`, with links to the pages on either side. */
function documentList(title, records, filter, options, key) {
  const page = clamp(Math.floor(options[key]) || 1, 1, Math.ceil(records.length / PAGE)), first = (page - 1) * PAGE;
  const shown = records.slice(first, first + PAGE), byClass = filter.class || filter.given || ["wrong", "unsure"].includes(filter.status);
  const step = (text, to, possible) => h("span", null, possible && h("a", {href: address("documents", {...options, [key]: to})}, text));
  return records.length > 0 && h("section.card", null,
    cardHead(title, saveButtons(titled(title, filter), {rows: () => documentRows(records, filter)})),
    h("ul.documents", null, shown.map((record) => documentItem(record, {theme: filter.theme, q: filter.q, show: byClass ? "evidence" : null}))),
    records.length > PAGE && h("div.steps", null, step("Previous page", page - 1, page > 1),
      h("span.muted", null, `${whole(first + 1)} to ${whole(first + shown.length)} of ${whole(records.length)}`), step("Next page", page + 1, first + PAGE < records.length)));
}

function subthemeLead({subtheme: id}) {
  const subtheme = subthemesById.get(Number(id));
  return subtheme && h("p.lead", null, h("b", null, own(subtheme.name)), doubtMark(subtheme), ` is ${percent(subtheme.share, 1)} of the average document, and part of `,
    linkTo(ownerOfSubtheme(subtheme)), " Its words: ", own([...subtheme.words, ...subtheme.phrases].join(", ")));
}

function documentsView(_, options) {
  const filter = filterIn(options), title = heading(filter.q ? ["Search: ", own(clipped(filter.q, 80))] : "Documents");
  if (!canFilter) return [title, h("p", {role: "status"}, holdingNote()), filter.q && searchCards(filter, [])];
  const matches = matching(filter), lesser = nearlyMatching(filter, matches), noun = filter.subtheme ? "subtheme" : "theme";
  const facets = ["time", filter.theme ? "subtheme" : "theme", "group", "class", "label"];
  return [
    title,
    filterForm(filter),
    h("p.counts", {role: "status"}, countsLine(filter, matches),
      lesser.length > 0 && ` In ${whole(lesser.length)} ${matches.length ? "more " : ""}in this page, the ${noun} is there, but is not the main one.`),
    subthemeLead(filter),
    h("div.overview.wide-first", null,
      h("div", null, filter.q && searchCards(filter, matches),
        matches.length + lesser.length === 0 && card("No documents", remark("None in this page passes the filter. Choose “Any” for one of its parts.")),
        documentList("Documents", matches, filter, options, "page"),
        documentList(`Documents with another main ${noun}`, lesser, filter, options, "others")),
      h("div", null, mappedDocuments.length > 0 && card("Map", documentMap(filter, matches)), facets.map((facet) => volumesCard(filter, facet)))),
  ];
}
