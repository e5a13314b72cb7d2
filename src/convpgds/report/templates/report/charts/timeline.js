// A theme's share over time, as a line in the band of its 95% interval.

/** Each bin's place from 0 to 1, and the runs of bins with no gap. A long gap is drawn short. */
function timeAxis({places}) {
  const gaps = places.slice(1).map((place, bin) => place - places[bin]), least = gaps.reduce((a, b) => Math.min(a, b), Infinity);
  const steps = [0], runs = [[0]];
  gaps.forEach((gap, bin) => {
    const length = Math.min(Math.round(gap / least), 4);
    steps.push(steps[bin] + length);
    if (length > 1) runs.push([]);
    runs.at(-1).push(bin + 1);
  });
  return {at: steps.map((step) => (steps.at(-1) ? step / steps.at(-1) : 0.5)), runs};
}

/** The band and the line. `x` takes a bin, and `y` a share. */
function course(shares, runs, x, y, dots) {
  const points = (run, part) => run.map((bin) => `${x(bin).toFixed(1)},${y(shares[bin][part]).toFixed(1)}`);
  return runs.map((run) => [
    shares[run[0]][1] != null && s(run.length > 1 ? "polygon.band" : "polygon.whisker", {points: [...points(run, 2), ...points(run, 1).reverse()].join(" ")}),
    s("polyline.course", {points: points(run, 0).join(" ")}),
    (dots || run.length === 1) && run.map((bin) => s("circle.solid", {cx: x(bin), cy: y(shares[bin][0]), r: dots ? 2.6 : 1.5})),
  ]);
}

const describeBin = (comparison, bin, [share, low, high]) => `${comparison.bins[bin]}: ${percent(share)}`
  + `${low == null ? "" : ` (${interval(low, high)})`}, ${count(comparison.documents[bin], "document")}`;

/** One plot with its axes. A small one names only its first and last bin, by where they start. */
function timePlot(comparison, {shares}, colour, width, height, small) {
  const {at, runs} = timeAxis(comparison), peak = largest(shares.map(([share]) => share));
  const levels = ticks(Math.min(largest(shares.map(([share, , high]) => high ?? share)), 1.6 * peak || 1), small ? 2 : 5);
  const left = 40, right = width - 10, bottom = height - 22;
  const x = (bin) => left + (right - left) * at[bin], y = (share) => bottom - (bottom - 8) * Math.min(share / levels.at(-1), 1);
  const names = comparison.bins.map((name) => name.replace(/^(\d{4})-\d{4}$/, "$1")), room = textWidth(names[0]) + 26, named = [];
  names.forEach((_, bin) => {
    if (!bin || (small ? bin === names.length - 1 : x(bin) - x(named.at(-1)) >= room)) named.push(bin);
  });
  const half = (right - left) / at.length / 2, edge = room / 2 - 13;
  return s(`g.${colour}`, null,
    levels.map((level) => [s(level ? "line.grid" : "line.axis", {x1: left, x2: right, y1: y(level), y2: y(level)}), label(left - 6, y(level), tickText(level), "end")]),
    named.map((bin) => [s("line.axis", {x1: x(bin), x2: x(bin), y1: bottom, y2: bottom + 4}), label(clamp(x(bin), edge, width - edge), bottom + 13, names[bin], "middle")]),
    course(shares, runs, x, y, !small),
    shares.map((each, bin) => s("rect.probe", {x: x(bin) - half, y: 8, width: 2 * half, height: bottom - 8}, tip(describeBin(comparison, bin, each)))));
}

function sparkline(comparison, {shares}) {
  const {at, runs} = timeAxis(comparison), peak = largest(shares.map(([share]) => share)) || 1;
  const floored = shares.map(([share]) => [share, 0, share]);
  const drawing = canvas(84, 30, course(floored, runs, (bin) => 2 + 80 * at[bin], (share) => 28 - 26 * share / peak));
  return fill(drawing, {class: "spark", "aria-hidden": "true"}, []);
}

/** A small plot for each of `entries`, which are [theme, series]. */
function timePanels(comparison, entries, width) {
  const across = clamp(Math.floor(width / 270), 1, entries.length), side = width / across, HEIGHT = 150;
  return canvas(width, HEIGHT * Math.ceil(entries.length / across), entries.map(([theme, series], place) => s("g",
    {transform: `translate(${side * (place % across)} ${HEIGHT * Math.floor(place / across)})`},
    linked(addressOf(theme), label(30, 12, `${theme.id}`, "end"), label(40, 12, fitted(theme.name, side - 56, 13), "start", "name first")),
    s("g", {transform: "translate(0 22)"}, timePlot(comparison, series, colourOf(theme), side - (across > 1 ? 14 : 0), HEIGHT - 34, true)))));
}
