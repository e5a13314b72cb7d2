// The first screen: every theme, what stands out among them, and their map.

const overTime = data.comparisons.find(({kind, bins}) => kind === "time" && bins.length > 1);

/** As many as fit on a line, and none in part. */
const terms = (kind, texts) => h(`p.${kind}`, {dir: "auto"}, between(texts.map(own), " "));

/** A line of the list of themes or of topics. Pointing at it picks it out on the map. */
function entry(item, share, most, lines, extra) {
  const point = (on) => () => main.querySelector(`.bubble[href="${addressOf(item)}"]`)?.classList.toggle("pointed", on);
  return h(`li.entry.${colourOf(item)}`, {onpointerenter: point(true), onpointerleave: point(false), onfocusin: point(true), onfocusout: point(false)},
    badge(item),
    h("div", null, h("a", {href: addressOf(item)}, own(item.name)), lines),
    extra,
    h("div.share", {style: `--share: ${share / most}`}, percent(share, 1)));
}

const otherWords = ({name, words}) => words.map(([word]) => word).filter((word) => !name.toLowerCase().split(/[, ]+/).includes(word));
const doubtMark = ({flags}) => flags.length > 0 && [" ", h("span.doubt", {title: flags.join(" ")}, "doubtful")];

function themeEntry(theme) {
  const series = overTime && seriesOf(overTime, theme);
  return entry(theme, theme.share, themes[0].share, [
    theme.count != null && [" ", h("span.muted.small.count", null, count(theme.count, "document"))],
    doubtMark(theme),
    terms("words", otherWords(theme).slice(0, 10)),
    terms("phrases", theme.phrases.slice(0, 5).map(({text}) => text)),
  ], series && sparkline(overTime, series));
}

function themesView() {
  const hidden = allThemes.filter((theme) => theme.hidden);
  const bars = themes.map((theme) => ({name: theme.name, value: theme.share, text: percent(theme.share, 1), colour: colourOf(theme)}));
  const rows = () => [["id", "name", "share", "documents", "words", "phrases"], ...themes.map(({id, name, share, count: n, words, phrases}) => (
    [id, name, share.toFixed(5), n ?? "", words.map(([word]) => word).join(", "), phrases.map(({text}) => text).join(", ")]))];
  return [
    h("h2.unseen", {tabindex: -1}, "Themes"),
    data.noise && note(data.noise),
    h("div.overview", null,
      h("div", null, !data.noise && highlights(), h("section.card", null,
        h("h3", null, count(themes.length, "theme"), ", the largest first"),
        remark(`With the documents that have each as their main theme${amongCounted()}, and its share of the average document.`,
          overTime && ` Curves: ${spanOf(overTime.bins)}.`),
        h("ol.entries", null, themes.map(themeEntry)),
        hidden.length > 0 && remark("Hidden: ", between(hidden.map((theme) => linkTo(theme)), " ")),
        saveButtons("Themes", {drawing: () => briefly(barChart(bars, 720)), rows}))),
      mapCard(themes, "theme", shownTheme)),
    closingNote(),
  ];
}

function closingNote() {
  return data.corpus ? remark(holdingNote()) : note("The training data was not at hand, so this page has no examples and no documents. To add them, give ",
    h("code", null, "convpgds report"), " a ", h("code", null, "data.path"), ".");
}
