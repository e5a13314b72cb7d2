// A few findings for the first screen. Only themes that differ beyond chance are named.

/** Such as "1900 to 1939" for the bins "1900-1904" .. "1935-1939". Decades keep their names. */
function spanOf(bins) {
  const years = /^(\d{4})-(\d{4})$/, names = bins.map((bin) => bin.replace(/^(\d{3})0-\1[9]$/, "$10s"));
  const first = names[0].replace(years, "$1"), last = names.at(-1).replace(years, "$2");
  return first === last ? first : `${first} to ${last}`;
}

const highlight = (title, subject, ...detail) => h("div", null, h("span", null, title), " ", h("strong", null, subject), " ", h("span", null, detail));
const measuredIn = (comparison) => themes.map((theme) => [theme, seriesOf(comparison, theme)]).filter(([, series]) => series);

/** The mean share in the first third of the bins, and in the last. */
function earlyAndLate({bins, documents}, {shares}) {
  const third = Math.ceil(bins.length / 3), places = [...bins.keys()];
  return [places.slice(0, third), places.slice(-third)].map((part) => ({
    share: sum(part.map((bin) => shares[bin][0] * documents[bin])) / sum(part.map((bin) => documents[bin])),
    span: spanOf(part.map((bin) => bins[bin])),
  }));
}

function timeHighlights(comparison) {
  const changes = measuredIn(comparison).filter(([, {varies}]) => varies).map(([theme, series]) => [theme, ...earlyAndLate(comparison, series)]);
  return [["Rose most", 1], ["Fell most", -1]].map(([title, sign]) => {
    const change = ([, early, late]) => sign * (late.share - early.share), [best] = ranked(changes, change);
    if (!best || change(best) < 0.01) return null;
    const [theme, early, late] = best;
    return highlight(title, linkTo(theme), `from ${percent(early.share)} (${early.span}) to ${percent(late.share)} (${late.span})`);
  });
}

function groupHighlight(comparison) {
  const clear = measuredIn(comparison).filter(([, {varies, differences}]) => varies && differences.length);
  const [best] = ranked(clear, ([, {differences}]) => differences[0][3]);
  if (!best) return null;
  const [theme, {shares, differences: [[higher, lower, gap]]}] = best, bin = comparison.bins.indexOf(higher);
  return bin >= 0 && highlight(["Clearest gap by ", own(comparison.column)], linkTo(theme),
    percent(shares[bin][0]), " for ", own(higher), `, and ${percent(Math.max(shares[bin][0] - gap, 0))} for `, own(lower.replace(/^\(the rest\)$/, "the rest")));
}

function scoreHighlight() {
  const {metrics, part} = data.scores, [key, name] = data.multilabel ? ["micro_f1", "micro-F1"] : ["accuracy", "get the right class"];
  const prefixes = scorePrefixes(data.scores), score = metrics[prefixes.own + key], baseline = metrics[prefixes.baseline + key];
  return score != null && highlight(prefixes.crossed ? "By cross-validation" : `On ${scoredElsewhere() ? "these" : part} documents`, h("a", {href: "#scores"}, `${percent(score, 1)} ${name}`),
    baseline != null && `where a simple word-count classifier scores ${percent(baseline, 1)}`);
}

function highlights() {
  const groups = data.comparisons.filter(({kind}) => kind === "group");
  const found = [...(overTime ? timeHighlights(overTime) : []), ...groups.map(groupHighlight), scoreHighlight()].filter(Boolean);
  return found.length > 0 && h("div.card.highlights", null, found);
}
