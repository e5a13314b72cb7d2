// The first screen: every theme, what stands out among them, and their map.

/** As many as fit on a line, and none in part. */
const terms = (kind, texts) => h(`p.${kind}`, {dir: "auto"}, between(texts.map(own), " "));

/** A line of the list of themes or of topics. Pointing at it picks it out on the map. */
function entry(item, share, most, lines, extra) {
  const point = (on) => () => main.querySelector(`.bubble[href="${addressOf(item)}"]`)?.classList.toggle("pointed", on);
  return h(`li.entry.${colourOf(item)}`, {onpointerenter: point(true), onpointerleave: point(false), onfocusin: point(true), onfocusout: point(false)},
    badge(item),
    h("div", null, h("a.title", {href: addressOf(item)}, own(item.name)), lines),
    extra,
    h("div.share", {style: `--share: ${share / most}`}, percent(share, 1)));
}

const otherWords = ({name, words}) => words.map(([word]) => word).filter((word) => !name.toLowerCase().split(/[, ]+/).includes(word));
const doubtMark = ({flags}) => flags.length > 0 && [" ", h("span.doubt", {title: flags.join(" ")}, "doubtful")];

function subthemeList({subthemes}) {
  const item = (each) => h("li", null, subthemeLink(each), h("span.muted", null, each.count != null && count(each.count, "document")), h("span.number", null, percent(each.share, 1)));
  const summary = [`${subthemes.length} subthemes: `, between(subthemes.map(({name}) => own(name)), ", ")];
  return folded(summary, () => h("ul.subthemes", null, subthemes.map(item)));
}

function themeEntry(theme) {
  const series = overTime && seriesOf(overTime, theme);
  return entry(theme, theme.share, themes[0].share, [
    theme.count != null && [" ", h("span.muted.small.count", null, whole(theme.count), h("span", null, theme.count === 1 ? " document" : " documents"))],
    doubtMark(theme),
    terms("words", otherWords(theme).slice(0, 10)),
    theme.subthemes.length > 1 ? subthemeList(theme) : terms("phrases", phrasesOf(theme).slice(0, 5)),
  ], series && sparkline(overTime, series));
}

/** The documents' map, unless they are too few to fill one; and the themes' own. */
function mapsCard(options) {
  const ENOUGH = 200, maps = {
    documents: mappedDocuments.length > 0 && ["Documents", () => documentMap({}, data.documents)],
    themes: themes.length > 1 && ["Themes", () => likenessMap(themes, "theme", shownTheme)],
  };
  const keys = Object.keys(maps).filter((key) => maps[key]), shown = keys.includes(options.map) ? options.map : keys.at(mappedDocuments.length < ENOUGH ? -1 : 0);
  const tab = (key) => h("button", {type: "button", id: `map-${key}`, "aria-pressed": `${key === shown}`, onclick: () => amend(address("themes", {map: key}))}, maps[key][0]);
  return shown && h("section.card.map", null, cardHead(`Which ${shown} are alike`, keys.length > 1 && h("div.switch", null, keys.map(tab))), maps[shown][1]());
}

function themesView(_, options) {
  const hidden = allThemes.filter((theme) => theme.hidden);
  const bars = themes.map((theme) => ({name: theme.name, value: theme.share, text: percent(theme.share, 1), colour: colourOf(theme)}));
  const rows = () => [["id", "name", "share", "documents", "words", "phrases"], ...themes.map((theme) => (
    [theme.id, theme.name, theme.share.toFixed(5), theme.count, theme.words.map(([word]) => word).join(", "), phrasesOf(theme).join(", ")]))];
  const drawing = () => forSaving("Themes", (width) => barChart(bars, width, SHARE_AXIS), "The shares sum to 100%. They describe these documents, and so have no interval.");
  return [
    h("h2.unseen", {tabindex: -1}, "Themes"),
    data.noise && note(data.noise),
    h("div.overview", null,
      h("div", null, !data.noise && highlights(), h("section.card", null,
        cardHead(count(themes.length, "theme"), saveButtons("Themes", {drawing, rows})),
        h("ol.entries", null, themes.map(themeEntry)),
        remark(`With the documents that have each as their main theme${amongCounted()}, and its share of the average document.`,
          overTime && h("span.wide-only", null, ` Curves: ${spanOf(solidBins(overTime).map((bin) => overTime.bins[bin]))}, each on its own scale.`)),
        hidden.length > 0 && remark("Hidden: ", between(hidden.map((theme) => linkTo(theme)), " ")))),
      mapsCard(options)),
    closingNote(),
  ];
}

function closingNote() {
  return data.corpus ? remark(holdingNote()) : note("The training data was not at hand, so this page has no examples and no documents. To add them, give ",
    h("code", null, "convpgds report"), " a ", h("code", null, "data.path"), ".");
}
