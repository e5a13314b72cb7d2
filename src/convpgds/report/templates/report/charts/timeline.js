// A theme's share over time, as a line in the band of its 95% interval, and its documents as columns.

const SHARE_AXIS = "Share of the average document";

/** Each bin's place from 0 to 1, and the runs of solid bins with no gap. A long gap is drawn short. */
function timeAxis({places, thin}) {
  const gaps = places.slice(1).map((place, bin) => place - places[bin]), least = gaps.reduce((a, b) => Math.min(a, b), Infinity);
  const steps = [0], runs = [[0]];
  gaps.forEach((gap, bin) => {
    const length = Math.min(Math.round(gap / least), 4);
    steps.push(steps[bin] + length);
    if (length > 1 || thin[bin] || thin[bin + 1]) runs.push([]);
    runs.at(-1).push(bin + 1);
  });
  const span = steps.at(-1) + 1;
  return {at: steps.map((step) => (step + 0.5) / span), runs: runs.filter(([bin]) => !thin[bin]), side: 1 / span};
}

/** The band and the line. `x` takes a bin, and `y` a share. */
function course(shares, runs, x, y, dots) {
  const points = (run, part) => run.map((bin) => `${x(bin).toFixed(1)},${y(shares[bin][part]).toFixed(1)}`);
  return runs.map((run) => [
    s(run.length > 1 ? "polygon.band" : "polygon.whisker", {points: [...points(run, 2), ...points(run, 1).reverse()].join(" ")}),
    s("polyline.course", {points: points(run, 0).join(" ")}),
    (dots || run.length === 1) && run.map((bin) => s("circle.solid", {cx: x(bin), cy: y(shares[bin][0]), r: dots ? 2.8 : 1.5})),
  ]);
}

function describeBin({bins, documents}, bin, {shares, counts}) {
  const size = documents ? `, ${counts ? `the main theme of ${whole(counts[bin])} of ` : ""}${count(documents[bin], "document")}` : "";
  return `${bins[bin]}: ${withInterval(shares[bin])}${size}`;
}

/** Thin bins do not set the scale, and nor does a very wide band. */
function shareLevels(comparison, {shares}, n) {
  const solid = solidBins(comparison).map((bin) => shares[bin]);
  return ticks(Math.min(largest(solid.map(([, , high]) => high)), 1.6 * largest(solid.map(([share]) => share)) || 1), n);
}

/** The shares inside `box`, with their axis, and a link on each bin that reaches down to `box.foot`. */
function timePlot(comparison, series, link, box, small) {
  const {at, runs, side} = timeAxis(comparison), {shares} = series, levels = shareLevels(comparison, series, small ? 2 : 4);
  const {left, right, top, bottom, foot = bottom} = box, most = levels.at(-1), half = (right - left) * side / 2;
  const x = (bin) => left + (right - left) * at[bin], y = (share) => bottom - (bottom - top) * Math.min(share / most, 1);
  const thinMark = ([share, low, high], bin) => [
    s("line.faint", {x1: x(bin), x2: x(bin), y1: y(low), y2: y(high)}), share <= most && s("circle.hollow", {cx: x(bin), cy: y(share), r: small ? 2 : 3})];
  const probe = (_, bin) => {
    const area = s("rect.probe", {x: x(bin) - half, y: top, width: 2 * half, height: foot - top}), href = link(bin);
    return s(href ? "a" : "g", {href, tabindex: href && small && -1}, tip(describeBin(comparison, bin, series)), area);
  };
  return [
    levels.map((level) => [s(level ? "line.grid" : "line.axis", {x1: left, x2: right, y1: y(level), y2: y(level)}), label(left - 6, y(level), tickText(level), "end")]),
    course(shares, runs, x, y, !small),
    shares.map((each, bin) => s(comparison.thin[bin] ? "g.c7" : "g", null, comparison.thin[bin] && thinMark(each, bin), each[2] > most && cutMark(x(bin), top))),
    foot > bottom && countColumns(series.counts.map((value) => ({value})), x, 2 * half, {left, right, top: bottom + 36, bottom: foot}),
    binNames(comparison.bins, x, foot, right + 4, small),
    shares.map(probe),
  ];
}

/** `plot` with a key to those marks that it has. */
function withTimeKey(plot, colour) {
  const entry = (drawn, mark, meaning, shade = colour) => plot.querySelector(drawn) && [s(`g.${shade}`, null, mark), meaning];
  return withKey(plot, [
    entry(".course", s("path.course", {d: "M-8 0h16"}), "Share"),
    entry(".band", s("rect.band", {x: -8, y: -5, width: 16, height: 10}), "95% interval"),
    entry(".whisker", s("path.whisker", {d: "M0-6v12"}), "95% interval of a lone period"),
    entry(".faint", [s("path.faint", {d: "M0-8v16"}), s("circle.hollow", {r: 3})], "Few documents", "c7"),
    entry(".cut", cutMark(0, 2), "Goes past the axis", "c7"),
  ]);
}

/** `link(bin)` is the address of a bin's documents. */
function timeChart(comparison, series, colour, link, width) {
  const box = {left: 42, right: width - 4, top: 30, bottom: 190, foot: 272};
  return withTimeKey(canvas(width, box.foot + 42, s(`g.${colour}`, null,
    label(0, 7, SHARE_AXIS), label(0, box.bottom + 20, "Documents with it as their main theme"),
    timePlot(comparison, series, link, box),
    label((box.left + box.right) / 2, box.foot + 31, `${comparison.column}, by ${comparison.period}`, "middle"))), colour);
}

function sparkline(comparison, {shares}) {
  const {at, runs} = timeAxis(comparison), peak = largest(solidBins(comparison).map((bin) => shares[bin][0])) || 1;
  const floored = shares.map(([share]) => [share, 0, share]);
  const drawing = canvas(84, 30, course(floored, runs, (bin) => 2 + 80 * at[bin], (share) => 28 - 26 * share / peak));
  return fill(drawing, {class: "spark", "aria-hidden": "true"}, []);
}

/** A small plot for each of `panels`, which are {name, href, colour, series, link}. */
function timePanels(comparison, panels, width, axis = SHARE_AXIS) {
  const across = clamp(Math.floor(width / 270), 1, panels.length), side = width / across, HEIGHT = 150, TOP = 22;
  const box = {left: 42, right: side - (across > 1 ? 18 : 4), top: 32, bottom: HEIGHT - 34};
  const panel = ({name, href, colour, series, link}, place) => moved(side * (place % across), TOP + HEIGHT * Math.floor(place / across),
    linked(href, label(box.left, 12, fitted(name, side - 56, 13), "start", "name first")), s(`g.${colour}`, null, timePlot(comparison, series, link, box, true)));
  const title = label(0, 7, fitted(`${axis}, by ${comparison.period}`, width));
  return withTimeKey(canvas(width, TOP + HEIGHT * Math.ceil(panels.length / across), title, panels.map(panel)), "c7");
}
