// A few findings for the first screen. Only themes that differ beyond chance are named.

/** Such as "1900 to 1939" for the bins "1900-1904" .. "1935-1939". Decades keep their names. */
function spanOf(bins) {
  const years = /^(\d{4})-(\d{4})$/, names = bins.map((bin) => bin.replace(/^(\d{3})0-\1[9]$/, "$10s"));
  const first = names[0].replace(years, "$1"), last = names.at(-1).replace(years, "$2");
  return first === last ? first : `${first} to ${last}`;
}

const toDocuments = (href, text) => (href ? h("a", {href, title: "Read these documents"}, text) : text);
const highlight = (title, subject, ...detail) => h("div", null, h("span", null, title), " ", h("strong", null, subject), " ", h("span", null, detail));

/** The mean share in the first third of the solid bins, and in the last. */
function earlyAndLate(comparison, {shares}) {
  const {bins, documents} = comparison, places = solidBins(comparison), third = Math.ceil(places.length / 3);
  return [places.slice(0, third), places.slice(-third)].map((part) => ({
    share: sum(part.map((bin) => shares[bin][0] * documents[bin])) / sum(part.map((bin) => documents[bin])),
    span: spanOf(part.map((bin) => bins[bin])),
    filter: {time: bins[part[0]], until: part.length > 1 ? bins[part.at(-1)] : null},
  }));
}

function timeHighlights(comparison) {
  const changes = measuredIn(comparison).filter(([, {varies, partsVary}]) => varies || partsVary).map(([theme, series]) => [theme, ...earlyAndLate(comparison, series)]);
  return [["Rose most", 1], ["Fell most", -1]].map(([title, sign]) => {
    const change = ([, early, late]) => sign * (late.share - early.share), [best] = ranked(changes, change);
    if (!best || change(best) < 0.01) return null;
    const [theme, early, late] = best;
    const end = ({share, span, filter}) => [toDocuments(filterLink({theme: theme.id, ...filter}), percent(share)), ` (${span})`];
    return highlight(title, linkTo(theme), "from ", end(early), " to ", end(late));
  });
}

/** The theme in which one group is most surely ahead of all the others. */
function groupHighlight(comparison) {
  const found = measuredIn(comparison).filter(([, {varies}]) => varies).map(([theme, series]) => ({theme, ...series, ...leadersOf(comparison, series)}));
  const [best] = ranked(found.filter(({margin}) => margin > 0), ({margin}) => margin);
  const part = (bin) => [toDocuments(binLink(comparison, bin, best.theme), percent(best.shares[bin][0])), " for ", own(comparison.bins[bin])];
  return best && highlight(["Clearest lead by ", own(comparison.column)], linkTo(best.theme), part(best.first), ", then ", part(best.second));
}

function scoreHighlight() {
  const {metrics, part} = data.scores, [key, name] = data.multilabel ? ["micro_f1", "micro-F1"] : ["accuracy", "get the right class"];
  const prefixes = scorePrefixes(data.scores), score = metrics[prefixes.own + key], baseline = metrics[prefixes.baseline + key];
  return score != null && highlight(prefixes.crossed ? "By cross-validation" : `On ${scoredElsewhere() ? "these" : part} documents`, h("a", {href: "#scores"}, `${percent(score, 1)} ${name}`),
    baseline != null && `where a simple word-count classifier scores ${percent(baseline, 1)}`);
}

function percentageHighlight() {
  return corrected && highlight("Largest class", h("a", {href: "#percentages"}, own(corrected.classes[0])), `${withInterval(corrected.shares[0])}, corrected by a checked sample`);
}

function effectHighlight() {
  const [best] = effectFindings(), [before, , after] = best ? findingWords(best) : [];
  return best && highlight(h("a", {href: "#effects"}, "Surest effect"), linkTo(best.theme), before ? [before, "it"] : "It", after);
}

function highlights() {
  const groups = data.comparisons.filter(({kind}) => kind === "group");
  const found = [percentageHighlight(), effectHighlight(), ...(overTime ? timeHighlights(overTime) : []), ...groups.map(groupHighlight), scoreHighlight()].filter(Boolean);
  return found.length > 0 && h("div.card.highlights", {role: "group", "aria-label": "Findings"}, found);
}
