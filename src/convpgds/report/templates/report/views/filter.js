// The filter as the reader sees it: its name, its form, its counts, and how its documents divide.

const STATUS_NAMES = {
  wrong: "Wrong class", ok: "Nothing amiss", unsure: "Unsure of the class", other: "Unlike every class", no_theme: "No theme",
  non_answer: "Non-answer", no_known_words: "No known word", empty: "Empty", truncated: "Read only in part",
};
const FACET_TITLES = {
  theme: "Theme", subtheme: "Subtheme", until: "Until", class: "Class", given: "Given class", status: "Status", scored: "Scored", q: "Words",
  time: "time", group: "group", label: "label", ...data.census?.titles,
};

/** What a reader calls the `key` of a facet. */
function keyName(facet, key) {
  if (facet === "theme") return themesById.get(ownerOf(Number(key)))?.name ?? key;
  if (facet === "subtheme") return subthemesById.get(Number(key))?.name ?? key;
  if (facet === "scored") return "held out for the scores";
  return facet === "status" && Object.hasOwn(STATUS_NAMES, key) ? STATUS_NAMES[key] : key;
}

/** Such as "Documents: baggage, 2015-02-22, Delta". Saved files are named by it. */
function titled(title, filter) {
  const before = {until: "until ", class: "classed ", given: "given ", q: "with "};
  const parts = FILTER_KEYS.filter((key) => filter[key]).map((key) => `${before[key] ?? ""}${keyName(key, filter[key])}`);
  return parts.length ? `${title}: ${parts.join(", ")}` : title;
}

/** The keys that the form offers for a facet, given the rest of the filter. */
function choicesOf(facet, filter) {
  const values = facetValues[facet] ?? [], theme = filter.theme && themesById.get(ownerOf(Number(filter.theme)));
  if (facet === "theme") return themes.map(({id}) => `${id}`);
  if (facet === "subtheme") return (theme?.subthemes ?? []).map(({id}) => `${id}`);
  if (facet === "until") return filter.time ? (facetValues.time ?? []).slice(facetValues.time?.indexOf(filter.time) + 1) : [];
  if (facet === "status") return [...(data.documents.some(isWrong) ? ["wrong"] : []), ...values];
  return facet === "class" && values.length ? data.classes : ["time", "group", "label"].includes(facet) ? values : [];
}

/** The filter with one choice changed, and without those that depended on the old one. */
const changed = (filter, facet, key) => ({...without(filter, {theme: "subtheme", time: "until"}[facet]), [facet]: key});

function filterForm(filter) {
  const choice = (facet) => {
    const asked = facet === "theme" && filter.theme ? askedKeys(facet, filter)[0] : filter[facet], offered = choicesOf(facet, filter);
    if (!asked && offered.length < (facet === "until" ? 1 : 2)) return null;
    const keys = [...new Set([...offered, asked].filter(Boolean))], onchange = (event) => amend(filterLink(changed(filter, facet, event.target.value)), true);
    return h("div", {class: asked && "set"}, h("label", {for: `only-${facet}`}, own(clipped(FACET_TITLES[facet], 30))),
      h("select", {id: `only-${facet}`, onchange}, h("option", {value: ""}, "Any"),
        keys.map((key) => h("option", {value: key, selected: key === asked}, clipped(keyName(facet, key), 50)))));
  };
  return h("div.filter", {role: "group", "aria-label": "Filter"},
    ["theme", "subtheme", "time", "until", "group", "label", "class", "given", "status", "scored", "q"].map(choice),
    Object.keys(filter).length > 0 && h("a", {href: "#documents"}, "Clear the filter"));
}

function countsLine(filter, matches) {
  const all = countMatches(filter, matches), held = matches.length, total = data.corpus.documents;
  if (!Object.keys(filter).length) return holdingNote();
  if (!all) return [h("b", null, count(held, "document")), ` in this page ${held === 1 ? "matches" : "match"}. Words are looked for only in the ${whole(data.documents.length)} of ${whole(total)} that it holds.`];
  const about = (n) => whole(clamp(roughly(n), held, total));
  const size = all.exact ? count(all.n, "document") : `About ${about(all.n)} documents`;
  const basis = !all.exact && (filter.q ? `, judging by the ${whole(randomSample().size)} that this page holds at random (95%: ${all.range.map(about).join(" to ")})` : `, judging by ${whole(data.census.counted)}`);
  return [h("b", null, size), ` of ${whole(total)} ${all.n === 1 ? "matches" : "match"}`, basis, ". ",
    all.n > 0 && ["This page holds ", h("b", null, all.exact && held === all.n ? (held > 1 ? "all of them" : "it") : whole(held)), "."]];
}

/** How the filter's documents divide by one facet. A bar chooses its part, and the chosen bar lets go of it. */
function volumesCard(filter, facet) {
  const MOST_BARS = 12, counts = tally(filter, facet), asked = filter[facet] ? askedKeys(facet, filter) : [];
  const offered = choicesOf(facet, filter), keys = facet === "time" ? offered : [...counts.keys()].filter((key) => offered.includes(key));
  if (keys.length < 2 || !counts.size) return null;
  const theme = filter.theme && shownTheme(Number(filter.theme)), usual = theme ? colourOf(theme) : "c0";
  const colours = {theme: (key) => colourOf(themesById.get(Number(key))), subtheme: (key) => subthemeColour(subthemesById.get(Number(key)), theme)};
  const bars = keys.map((key) => {
    const value = Math.round(counts.get(key) ?? 0), href = filterLink(changed(filter, facet, `${asked}` === key ? null : key));
    return {name: keyName(facet, key), value, text: whole(value), href, colour: colours[facet]?.(key) ?? usual, pale: asked.length > 0 && !asked.includes(key)};
  });
  const sampled = !holdsAll && data.census.weight !== 1 && !filter.scored;
  const axis = filter.q && !holdsAll ? "Documents in this page" : sampled ? "Documents, estimated" : "Documents";
  const shown = bars.filter(({pale}, place) => place < MOST_BARS || (asked.length && !pale)), by = facet in (data.census.titles) ? FACET_TITLES[facet] : facet;
  const draw = (width) => (facet === "time" ? columnChart(bars, width, usual, axis) : barChart(shown, width, axis));
  const rows = () => [[by, axis.toLowerCase().replace(/\W+/g, "_")], ...bars.map(({name, value}) => [name, value])];
  return card(["By ", own(by)], figure(titled(`Documents by ${by}`, without(filter, facet, facet === "time" && "until")), draw, rows,
    facet !== "time" && shown.length < bars.length && `The largest ${MOST_BARS} of ${whole(bars.length)}.`));
}
