// A theme's shares by time or by group, as the reader's edits leave them.

const overTime = data.comparisons.find(({kind, bins}) => kind === "time" && bins.length > 1);
/** The bins that have documents enough to set a scale or make a finding. */
const solidBins = ({thin}) => [...thin.keys()].filter((bin) => !thin[bin]);
const hidesAny = () => allThemes.some(({hidden, parts}) => hidden && parts.some(({id}) => !originals.get(id).hidden));

/** {shares, counts, varies, differences, lead} as `comparisons.py` gives them.
 *
 *  A merged theme adds up its parts' bounds, which errs on the wide side. It `varies` if two of those
 *  intervals are apart, and otherwise that is unknown. What the reader hid is shared out among the rest. */
function seriesOf(comparison, theme) {
  const parts = theme.parts.map(({id}) => comparison.themes[id]);
  if (theme.hidden || parts.includes(undefined)) return undefined;
  if (parts.length === 1 && !hidesAny()) return parts[0];
  const shown = themes.flatMap((each) => each.parts).map(({id}) => comparison.themes[id]).filter(Boolean);
  const total = (series, bin, part) => sum(series.map(({shares}) => shares[bin][part]));
  const shares = comparison.bins.map((_, bin) => {
    const whole = total(shown, bin, 0) || 1;
    return [0, 1, 2].map((part) => Math.min(total(parts, bin, part) / whole, 1));
  });
  const solid = solidBins(comparison).map((bin) => shares[bin]);
  const apart = largest(solid.map(([, low]) => low)) > Math.min(...solid.map(([, , high]) => high));
  return {
    shares,
    counts: comparison.bins.map((_, bin) => sum(parts.map(({counts}) => counts[bin]))),
    varies: apart || null,
    partsVary: parts.some(({varies}) => varies),
    differences: [],
  };
}

const measuredIn = (comparison) => themes.map((theme) => [theme, seriesOf(comparison, theme)]).filter(([, series]) => series);

/** The two leading groups, and the least by which the first is ahead. */
function leadersOf(comparison, {shares, lead}) {
  const [first, second] = ranked(solidBins(comparison), (bin) => shares[bin][0]);
  return second !== undefined && {first, second, margin: lead?.[1] ?? shares[first][1] - shares[second][2]};
}

/** The documents behind one bin, if the filter knows it. */
function binLink({facet, bins}, bin, theme) {
  return facetValues[facet]?.includes(bins[bin]) && filterLink({theme: theme.id, [facet]: bins[bin]});
}
