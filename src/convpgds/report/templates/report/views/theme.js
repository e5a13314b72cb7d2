// One theme: its words, phrases, course, neighbours and documents.

function themeView(id) {
  const theme = id && themesById.get(ownerOf(Number(id)));
  if (!theme) return undefined;
  const rank = themes.indexOf(theme) + 1;
  const size = theme.hidden ? "Hidden: it counts as background."
    : `${percent(theme.share, 1)} of the average document, which makes it ${rank > 1 ? `number ${rank}` : "the largest"} of ${count(themes.length, "theme")}.`;
  const documents = `${count(theme.count ?? 0, "document")}`;
  return withSiblings("Themes", themes, theme,
    heading(badge(theme), " ", own(theme.name)),
    h("p.lead", null, size, !theme.hidden && theme.count != null && [" It is the main theme of ", toDocuments(filterLink({theme: theme.id}), documents), `${amongCounted()}.`]),
    theme.flags.map((flag) => note(flag)),
    themeEditor(theme),
    subthemesCard(theme),
    columns(data.comparisons.map((comparison) => comparisonCard(comparison, theme))),
    effectsCard(theme),
    h("div.columns.narrow-first", null, wordsCard(theme), phrasesCard(theme)),
    relatedCard(theme),
    bestDocuments(theme),
    card("Phrase topics", remark("The model builds this theme from these patterns of neighbouring words."),
      h("div.links", null, theme.topics.map((topic) => h("span", null, topicLink(topic))))));
}

/** Where only a sample of the documents was counted, says so. */
function amongCounted() {
  const {counted, documents} = data.corpus || {};
  return counted && counted < documents ? `, in a sample of ${whole(counted)}` : "";
}

function subthemesCard({id, name, subthemes}) {
  if (subthemes.length < 2) return null;
  const most = largest(subthemes.map(({share}) => share)) || 1;
  const row = (each) => [
    h("span", null, h("b", null, subthemeLink(each)), doubtMark(each), " ", h("span.small.muted", null, own(each.words.slice(0, 6).join(", ")))),
    shareCell(each.share, each.share / most), wholeCell(each.count), wholeCell(each.id)];
  const rows = () => [["theme", "theme_name", "subtheme", "subtheme_name", "share", "documents", "words", "phrases"],
    ...subthemes.map((each) => [id, name, each.id, each.name, each.share.toFixed(5), each.count, each.words.join(", "), each.phrases.join(", ")])];
  return card(count(subthemes.length, "subtheme"),
    remark(`Shares are of the whole collection. A document counts for the main subtheme inside its main theme${amongCounted()}.`),
    table(`Subthemes of ${name}`, ["Subtheme", "Share", "Documents", "Id"], subthemes.map(row), rows));
}

function wordsCard(theme) {
  const bars = theme.words.map(([name, value]) => (
    {name, value, text: percent(value, 1), colour: colourOf(theme), href: address("search", {q: name})}));
  return card("Words", figure(`Words of ${theme.name}`, (width) => barChart(bars, width, "Weight in the theme"), () => [["word", "weight"], ...theme.words],
    "A word weighs more if it is common in this theme and rare in others."));
}

function phrasesCard({name, phrases: all}) {
  const phrases = ranked(all, ({example}) => Boolean(example));
  if (!phrases.length) return card("Phrases", remark("No phrase of this theme recurs."));
  const rows = () => [["phrase", "documents", "example"], ...phrases.map(({text, count: n, example}) => [text, n, example?.slice(1).join("")])];
  const item = ({text, count: n, example}) => h("li", null,
    h("div", null, h("b", null, own(text)), " ", h("span.muted.small", null, "in ", toDocuments(filterLink({q: `"${text}"`}), count(n, "document")))),
    example && quotation(example));
  const quoted = phrases.some(({example}) => example), first = quoted ? 6 : phrases.length;
  return card(quoted ? "Phrases in context" : "Phrases",
    h("ul.contexts", null, phrases.slice(0, first).map(item)),
    phrases.length > first && folded(count(phrases.length - first, "more phrase"), () => h("ul.contexts", null, phrases.slice(first).map(item))),
    remark(data.corpus ? "Counted in the whole collection, whatever the theme." : "Counted within this theme, in a sample of the training text."),
    saveButtons(`Phrases of ${name}`, {rows}));
}

/** Themes to go on to: those with the same words, those in the same documents, and any that stand next to it. */
function relatedCard(theme) {
  const MOST = 3, LEAST_TOGETHER = 3, mine = new Set(theme.words.map(([word]) => word));
  const alike = [...new Set(ranked(theme.alike, ([, overlap]) => overlap).map(([id]) => shownTheme(id)))].filter((other) => other && other !== theme).slice(0, MOST);
  const mixed = data.documents.filter((record) => record.themes.length > 1).map((record) => contentsOf(record).filter(([, share]) => share >= 0.1).map(([each]) => each));
  const together = pooled(mixed.filter((each) => each.includes(theme)).flat().map((other) => [other, 1])).filter(([other, n]) => other !== theme && n >= LEAST_TOGETHER);
  const line = (other, words) => h("li", null, linkTo(other), " ", h("span.muted.small", null, words));
  const wordsOf = (other) => ranked(other.words.slice(0, 12).map(([word]) => word), (word) => mine.has(word)).slice(0, 5).join(", ");
  const part = (title, lines) => lines.length > 0 && h("div", null, h("h4", null, title), h("ul.hits", null, lines));
  const parts = [part("Most alike in their words", alike.map((other) => line(other, own(wordsOf(other))))),
    part("In the same documents", together.slice(0, MOST).map(([other, n]) => line(other, `${whole(n)} in this page`)))].filter(Boolean);
  const next = successionFigure(theme);
  return (parts.length > 0 || next) && card("Related themes", columns(parts), next && [h("h4", null, "What comes before and after"), next]);
}

/** What a merged theme stands next to is known only once the report is written again. */
function successionFigure(theme) {
  const [before, after] = [theme.before, theme.after].map((links) => links
    .map(([id, value, low, high, n]) => ({item: shownTheme(id), value, text: `${value.toFixed(1)}×`, numbers: [value, low, high, n]}))
    .filter(({item}) => item?.parts.length === 1 && theme.parts.length === 1));
  const lines = (side, links) => links.map(({item, numbers}) => [side, item.id, item.name, ...numbers]);
  const rows = () => [["side", "theme", "theme_name", "lift", "low", "high", "passages"], ...lines("before", before), ...lines("after", after)];
  return before.length + after.length > 0 && figure(`Before and after ${theme.name}`, (width) => ribbonChart(theme, before, after, width), rows,
    `Where a text changes its theme. 2× is twice as often as chance would give. Only those whose interval is clearly above 1×, allowing for the number of pairs, are shown, from ${count(data.corpus.read, "document")}.`);
}

function bestDocuments(theme) {
  const SHORT = 900, records = heldDocuments(theme.documents).slice(0, 5);
  const item = (record) => {
    const share = asThemes(record.themes).find(([each]) => each === theme)?.[1];
    const [longest] = ranked(stretchesOf(record).filter((each) => each.theme === theme), ({start, end}) => end - start);
    const short = record.text.length <= SHORT;
    return h("li", null, documentHeader(record, {theme: theme.id}, share && `${percent(share)} this theme`),
      h("p.prose.flowing", {dir: "auto"}, emphasised(short ? record.text : excerpt(record.text, longest?.start ?? 0, SHORT / 2), theme)),
      !short && folded("Read it in full", () => [byTheme(record, {only: theme}), cutNote(record)]));
  };
  return records.length > 0 && card("Its best documents", h("ul.documents", null, records.map(item)),
    h("a", {href: filterLink({theme: theme.id})}, "More documents with this theme"));
}
