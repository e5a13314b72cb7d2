// Shares by time and by group: of one theme, and of all.

const AFTER_MERGING = "For merged themes, intervals and neighbours are measured anew: save your edits, apply them, and write the report again.";
const titleOf = ({kind, column}) => (kind === "time" ? "Over time" : ["By ", own(column)]);
const binRows = (comparison, {shares}) => comparison.bins.map((name, bin) => [name, ...shares[bin], comparison.documents[bin]]);
const binTitles = ({column}) => [column, "share", "low", "high", "documents"];

function methodOf({kind, period, notes}) {
  const {measured, documents} = data.corpus;
  return remark(`Share of the average document${kind === "time" ? `, by ${period}. The band is` : ". A line is"} its 95% interval.`,
    measured < documents && ` From a random sample of ${whole(measured)} of the ${whole(documents)} documents.`, notes.map((text) => ` ${text}`),
    Object.keys(edits.hidden).length > 0 && " Themes that you hid or showed count here as they did before.");
}

function findingOf(comparison, {shares, varies, differences}) {
  if (varies === null) return AFTER_MERGING;
  if (!varies) return `It ${comparison.kind === "time" ? "changes" : "differs"} no more than chance could explain.`;
  const [top] = ranked(shares.keys(), (bin) => shares[bin][1]), [share, low, high] = shares[top];
  const peak = [comparison.kind === "time" ? "Strong in " : "Strong for ", h("b", null, own(comparison.bins[top])), `, at ${percent(share)} (${interval(low, high)}).`];
  if (!differences.length) return peak;
  const [higher, lower, ...sizes] = differences[0], [gap, least, most] = sizes.map((size) => (100 * size).toFixed(1));
  return [h("b", null, own(higher)), ` is ${gap} percentage points above `, own(lower.replace(/^\(the rest\)$/, "the rest")), ` (${least} to ${most}).`];
}

function comparisonCard(comparison, theme) {
  const series = seriesOf(comparison, theme), colour = colourOf(theme), {bins, kind, column} = comparison;
  if (!series) return null;
  const groups = bins.map((name, bin) => ({name, marks: [{share: series.shares[bin], colour, tip: describeBin(comparison, bin, series.shares[bin])}]}));
  const ordinal = bins.every((name) => /^-?\d/.test(name));
  const draw = (width) => (kind === "time" ? canvas(width, 240, timePlot(comparison, series, colour, width, 240))
    : intervalChart(ordinal ? groups : ranked(groups, ({marks}) => marks[0].share[0]), width));
  const differences = () => table(`Differences in ${theme.name}`, ["Higher", "Lower", "By", "At least", "At most"],
    series.differences.map(([higher, lower, ...sizes]) => [higher, lower, ...sizes.map((size) => shareCell(size))]));
  return h("section.card", {class: kind === "time" && "wider"}, h("h3", null, titleOf(comparison)),
    h("p", null, findingOf(comparison, series)),
    figure(`${theme.name} by ${column}`, draw, () => [binTitles(comparison), ...binRows(comparison, series)]),
    series.varies && series.differences.length > 1 && folded("The clearest differences", differences),
    methodOf(comparison));
}

/** Up to four groups are marks with intervals, the most different theme first. More are a grid. */
function drawGroups(comparison, entries, width) {
  const {bins} = comparison, named = ([theme]) => ({name: theme.name, href: addressOf(theme)});
  const values = ([, {shares}]) => shares.map(([share]) => share);
  if (bins.length <= SHAPES.length) {
    const spread = (each) => (bins.length === 2 ? values(each)[0] - values(each)[1] : largest(values(each)) - Math.min(...values(each)));
    const marks = ([, {shares}]) => shares.map((share, bin) => ({share, colour: `c${bin}`, tip: describeBin(comparison, bin, share)}));
    return intervalChart(ranked(entries, spread).map((each) => ({...named(each), marks: marks(each)})), Math.min(width, 860), bins);
  }
  const sorted = ranked(entries, (each) => -values(each).indexOf(largest(values(each)))), most = largest(entries.flatMap(values));
  const cell = (i, j) => {
    const share = sorted[i][1].shares[j];
    return {level: Math.sqrt(share[0] / most), text: share[0] < 0.005 ? "" : (100 * share[0]).toFixed(0), tip: describeBin(comparison, j, share)};
  };
  return heatMap(sorted.map(named), bins, cell, width);
}

function trendsView() {
  const section = (comparison) => {
    const entries = measuredIn(comparison), {kind, bins, column, notes} = comparison;
    if (!entries.length) return card(titleOf(comparison), note(notes.join(" ") || "Nothing was measured for these themes."));
    const centre = ([, series]) => sum(series.shares.map(([share], bin) => share * bin)) / (sum(series.shares.map(([share]) => share)) || 1);
    const draw = (width) => (kind === "time" ? timePanels(comparison, ranked(entries, (each) => -centre(each)), width) : drawGroups(comparison, entries, width));
    const rows = () => [["theme", "name", ...binTitles(comparison)],
      ...entries.flatMap(([theme, series]) => binRows(comparison, series).map((row) => [theme.id, theme.name, ...row]))];
    const real = entries.filter(([, {varies}]) => varies).length, grid = kind === "group" && bins.length > SHAPES.length;
    return card(titleOf(comparison),
      h("p", null, `${real} of ${count(entries.length, "theme")} ${kind === "time" ? "change" : "differ"} by more than chance could explain.`,
        kind === "time" && " The earliest come first, and each has its own scale.",
        grid && " The numbers are percentages. Intervals are drawn in each theme's own view."),
      figure(`Themes by ${column}`, draw, rows), methodOf(comparison));
  };
  return data.comparisons.length > 0 && [heading("How the themes vary"), highlights(), data.comparisons.map(section)];
}
