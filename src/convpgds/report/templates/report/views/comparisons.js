// Shares by time and by group: of one theme, and of all.

const titleOf = ({kind, column}) => (kind === "time" ? "Over time" : ["By ", own(column)]);
const byWhat = ({kind, column, period}) => `by ${kind === "time" ? period : column}`;
const groupName = (name) => own(name.replace(/^\(the rest\)$/, "the rest"));
const binTitles = ({column}) => ["theme", "theme_name", column, "share", "low", "high", "main_theme_of", "documents"];
const binRows = ({bins, documents}, [{id, name}, {shares, counts}]) => bins.map((key, bin) => [id, name, key, ...shares[bin], counts[bin], documents[bin]]);

/** The note under a figure of these `themes`, with or without `intervals`. */
function methodOf({notes}, shown, intervals = true) {
  const {measured, documents} = data.corpus;
  return sentences(
    intervals && "A 95% interval allows for the sample of documents and for the model's doubt of each, but not for another fit finding other themes.",
    intervals && shown.some(({parts}) => parts.length > 1) && "That of a merged theme is the sum of its parts', and too wide until the report is written again.",
    (data.percentages?.weighted || data.effects?.weighted) && "These shares are not weighted.",
    hidesAny() && "The share of the hidden themes is spread over the others.",
    measured < documents && `From a random sample of ${whole(measured)} of the ${whole(documents)} documents.`, ...notes);
}

/** The name of a bin, as a link to its documents. */
function binWords(comparison, bin, theme, series) {
  const href = binLink(comparison, bin, theme);
  return [h(href ? "a" : "span", {href}, h("b", null, own(comparison.bins[bin]))), `, at ${withInterval(series.shares[bin])}`];
}

function findingOf(comparison, theme, series) {
  const {shares, varies, lead} = series, words = (bin) => binWords(comparison, bin, theme, series);
  const verdict = varies === null ? "After your edits, the intervals all overlap; write the report again for a test."
    : !varies && `It ${comparison.kind === "time" ? "changes" : "differs"} no more than chance could explain.`;
  if (comparison.kind === "time") return verdict || ["Surest peak: ", words(ranked(solidBins(comparison), (bin) => shares[bin][1])[0]), "."];
  const leaders = leadersOf(comparison, series), [gap, least, most] = (lead ?? []).map(points);
  return [leaders && ["Highest for ", words(leaders.first), ". Next is ", words(leaders.second), ". "],
    verdict || (leaders && (lead ? `The gap is ${gap} percentage points (${least} to ${most})${leaders.margin > 0 ? "" : ", which chance could explain"}.`
      : leaders.margin <= 0 && "Their intervals overlap."))];
}

const groupMark = (comparison, bin, [theme, series], colour) => (
  {share: series.shares[bin], colour, thin: comparison.thin[bin], tip: describeBin(comparison, bin, series), href: binLink(comparison, bin, theme)});

function comparisonCard(comparison, theme) {
  const series = seriesOf(comparison, theme), colour = colourOf(theme), {bins, kind, documents, thin} = comparison;
  if (!series) return null;
  const groups = bins.map((name, bin) => ({
    name, bin, marks: [groupMark(comparison, bin, [theme, series], colour)],
    texts: [withInterval(series.shares[bin], true), `${whole(series.counts[bin])} of ${whole(documents[bin])}`],
  }));
  const ordered = bins.every((name) => /^-?\d/.test(name)) ? groups : ranked(groups, ({bin}) => series.shares[bin][0] - thin[bin]);
  const draw = (width) => (kind === "time" ? timeChart(comparison, series, colour, (bin) => binLink(comparison, bin, theme), width)
    : intervalChart(ordered, width, {axis: SHARE_AXIS, titles: ["Share", "Main theme of"]}));
  const differences = () => table(`Differences in ${theme.name} by ${comparison.column}`, ["Higher", "Lower", "By", "At least", "At most"],
    series.differences.map(([higher, lower, ...sizes]) => [groupName(higher), groupName(lower), ...sizes.map((size) => shareCell(size))]),
    () => [["group", "other", "difference", "low", "high"], ...series.differences]);
  return h("section.card.wider", null, h("h3", null, titleOf(comparison)),
    h("p", null, findingOf(comparison, theme, series)),
    figure(`${theme.name}, ${byWhat(comparison)}`, draw, () => [binTitles(comparison), ...binRows(comparison, [theme, series])], methodOf(comparison, [theme])),
    series.varies && series.differences.length > 1 && folded("The clearest differences", differences));
}

/** A mark for each of up to four groups, with the most different theme first. */
function groupMarks(comparison, entries, width) {
  const {bins} = comparison, values = ([, {shares}]) => solidBins(comparison).map((bin) => shares[bin][0]);
  const spread = (each) => (values(each).length === 2 ? values(each)[0] - values(each)[1] : largest(values(each)) - Math.min(...values(each)));
  const row = (each) => ({name: each[0].name, href: addressOf(each[0]), marks: bins.map((_, bin) => groupMark(comparison, bin, each, `c${bin}`))});
  return intervalChart(ranked(entries, spread).map(row), Math.min(width, 860), {axis: SHARE_AXIS, legend: bins});
}

function groupGrid(comparison, entries, width) {
  const {bins, thin, column} = comparison, values = ([, {shares}]) => shares.map(([share], bin) => (thin[bin] ? 0 : share));
  const sorted = ranked(entries, (each) => -values(each).indexOf(largest(values(each)))), most = largest(entries.flatMap(values));
  const cell = (i, j) => {
    const [theme, series] = sorted[i], [share] = series.shares[j], text = share < 0.005 ? "" : (100 * share).toFixed(0);
    return {level: thin[j] ? 0 : Math.sqrt(share / most), text: thin[j] && text ? `(${text})` : text, tip: describeBin(comparison, j, series), href: binLink(comparison, j, theme)};
  };
  return heatMap(sorted.map(([theme]) => ({name: theme.name, href: addressOf(theme)})), bins, cell, width, ["Theme", column]);
}

function trendsCard(comparison) {
  const entries = measuredIn(comparison), {kind, bins, notes, thin} = comparison, grid = kind === "group" && bins.length > SHAPES.length;
  if (!entries.length) return card(titleOf(comparison), note(notes.join(" ") || "Nothing was measured for these themes."));
  const centre = ([, {shares}]) => sum(solidBins(comparison).map((bin) => shares[bin][0] * bin)) / (sum(solidBins(comparison).map((bin) => shares[bin][0])) || 1);
  const panel = ([theme, series]) => ({name: theme.name, href: addressOf(theme), colour: colourOf(theme), series, link: (bin) => binLink(comparison, bin, theme)});
  const draw = (width) => (kind === "time" ? timePanels(comparison, ranked(entries, (each) => -centre(each)).map(panel), width)
    : (grid ? groupGrid : groupMarks)(comparison, entries, width));
  const rows = () => [binTitles(comparison), ...entries.flatMap((each) => binRows(comparison, each))];
  const real = entries.filter(([, {varies}]) => varies).length, untested = entries.some(([, {varies}]) => varies === null);
  const reading = sentences(kind === "time" && "The earliest themes come first, and each has its own scale.",
    grid && "A number is a theme's percentage of the group's average document; darker is more, and under 0.5% is blank. The intervals are in the CSV.",
    grid && thin.includes(true) && "Brackets mark a group with few documents.", methodOf(comparison, themes, !grid));
  return card(titleOf(comparison),
    h("p", null, `${untested ? "At least " : ""}${real} of ${count(entries.length, "theme")} ${kind === "time" ? "change" : "differ"} by more than chance could explain.`,
      canFilter && ` Click ${kind === "time" ? "a curve" : grid ? "a number" : "a mark"} for the documents behind it.`),
    volumeFigure(comparison), figure(`Themes ${byWhat(comparison)}`, draw, rows, reading));
}

/** All the documents of each period, so that shares are read beside them. */
function volumeFigure(comparison) {
  const {kind, column, bins, documents} = comparison, axis = "Documents with a theme";
  const bars = bins.map((name, bin) => ({name, value: documents[bin], text: count(documents[bin], "document"), href: filterLink({time: name})}));
  const rows = () => [[column, "documents"], ...bars.map(({name, value}) => [name, value])];
  return kind === "time" && figure(`Documents ${byWhat(comparison)}`, (width) => columnChart(bars, width, "c7", axis), rows, data.corpus.measured < data.corpus.documents && methodOf({notes: []}, [], false));
}

const trendsView = () => data.comparisons.length > 0 && [heading("How the themes vary"), highlights(), data.comparisons.map(trendsCard)];
