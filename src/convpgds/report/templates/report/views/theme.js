// One theme: its words, phrases, course, neighbours and documents.

function themeView(id) {
  const theme = themesById.get(ownerOf(id));
  if (!theme) return undefined;
  const rank = themes.indexOf(theme) + 1;
  const size = theme.hidden ? "Hidden: it counts as background."
    : `${percent(theme.share, 1)} of the average document, which makes it ${rank > 1 ? `number ${rank}` : "the largest"} of ${count(themes.length, "theme")}.`;
  const alike = [...new Set(theme.alike.map(([other]) => shownTheme(other)))].filter((other) => other && other !== theme);
  return withSiblings("Themes", themes, theme,
    heading(badge(theme), " ", own(theme.name)),
    h("p.lead", null, size, !theme.hidden && theme.count != null && ` It is the main theme of ${count(theme.count, "document")}${amongCounted()}.`,
      alike.length > 0 && [" Most like ", between(alike.slice(0, 3).map((other) => linkTo(other)), " ")]),
    theme.flags.map((flag) => note(flag)),
    themeEditor(theme),
    subthemesCard(theme),
    h("div.columns.narrow-first", null, wordsCard(theme), phrasesCard(theme)),
    columns(data.comparisons.map((comparison) => comparisonCard(comparison, theme))),
    successionCard(theme),
    bestDocuments(theme),
    card("Phrase topics", remark("The model builds this theme from these patterns of neighbouring words."),
      h("div.links", null, theme.topics.map((topic) => h("span", null, topicLink(topic))))));
}

/** Where only a sample of the documents was counted, says so. */
function amongCounted() {
  const {counted, documents} = data.corpus || {};
  return counted && counted < documents ? `, in a sample of ${whole(counted)}` : "";
}

function subthemesCard({name, subthemes}) {
  if (subthemes.length < 2) return null;
  const most = largest(subthemes.map(({share}) => share)) || 1;
  const row = (each) => [
    wholeCell(each.id), h("span", null, h("b", null, own(each.name)), doubtMark(each)), shareCell(each.share, each.share / most),
    wholeCell(each.count), each.words.join(", "), each.phrases.join(" · ")];
  return card(count(subthemes.length, "subtheme"),
    remark(`Shares are of the whole collection. A document counts for the main subtheme inside its main theme${amongCounted()}.`),
    table(`Subthemes of ${name}`, ["Id", "Subtheme", "Share", "Documents", "Words", "Phrases"], subthemes.map(row)));
}

function wordsCard(theme) {
  const bars = theme.words.map(([name, value]) => (
    {name, value, text: percent(value, 1), colour: colourOf(theme), href: address("search", {q: name})}));
  return card("Words", remark("A word weighs more if it is common here and rare in other themes."),
    figure(`Words of ${theme.name}`, (width) => barChart(bars, width), () => [["word", "weight"], ...theme.words]));
}

function phrasesCard({name, phrases: all}) {
  const phrases = ranked(all, ({example}) => Boolean(example));
  if (!phrases.length) return card("Phrases", remark("No phrase of this theme recurs."));
  const rows = () => [["phrase", "documents", "example"], ...phrases.map(({text, count: n, example}) => [text, n, example?.slice(1).join("")])];
  const item = ({text, count: n, example}) => h("li", null,
    h("div", null, h("b", null, own(text)), " ", h("span.muted.small", null, `in ${count(n, "document")}`)), example && quotation(example));
  const quoted = phrases.some(({example}) => example), first = quoted ? 6 : phrases.length;
  return card(quoted ? "Phrases in context" : "Phrases",
    h("ul.contexts", null, phrases.slice(0, first).map(item)),
    phrases.length > first && folded(count(phrases.length - first, "more phrase"), () => h("ul.contexts", null, phrases.slice(first).map(item))),
    saveButtons(`Phrases of ${name}`, {rows}));
}

function successionCard(theme) {
  const TITLE = "What comes before and after";
  if (!data.corpus) return null;
  if (theme.parts.length > 1) return card(TITLE, remark(AFTER_MERGING));
  const [before, after] = [theme.before, theme.after].map((links) => links
    .map(([id, value, low, high, n]) => ({item: shownTheme(id), value, text: `${value.toFixed(1)}×`, numbers: [value, low, high, n]}))
    .filter(({item}) => item?.parts.length === 1));
  const basis = `${count(data.corpus.read, "document")} read passage by passage`;
  if (!before.length && !after.length) return card(TITLE, remark(`No theme comes next to this one more often than chance would give, in the ${basis}.`));
  const lines = (side, links) => links.map(({item, numbers}) => [side, item.name, ...numbers]);
  const rows = () => [["side", "theme", "lift", "low", "high", "passages"], ...lines("before", before), ...lines("after", after)];
  return card(TITLE,
    remark(`Where a text changes its theme. 2× is twice as often as chance would give. Only those clearly above 1×, allowing for the number of pairs, are shown, from the ${basis}.`),
    figure(`Before and after ${theme.name}`, (width) => ribbonChart(theme, before, after, width), rows));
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
    h("a", {href: address("documents", {theme: theme.id})}, "More documents with this theme"));
}
