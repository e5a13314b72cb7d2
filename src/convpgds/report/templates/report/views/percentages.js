// Each class's share of the collection, corrected by a checked random sample.

const corrected = data.percentages?.classes.length > 0 && data.percentages;
const CLASS_AXIS = "Share of the documents";

function correctionNote() {
  const {checked, documents, weighted} = corrected;
  return sentences(`The model's counts of ${count(documents, "document")}${weighted ? ", weighted" : ""}, corrected by ${whole(checked)} that were drawn at random and checked.`,
    "A 95% interval allows for the sample and for the model's mistakes.");
}

/** The documents that the model gives a class, which may be a theme's name. */
function classLink(name, filter = {}) {
  if (facetValues.class) return data.classes.includes(name) && filterLink({class: name, ...filter});
  const theme = data.themes.find((each) => each.name === name);
  return theme && filterLink({theme: theme.id, ...filter});
}

/** A line for `intervalChart`, from [share, low, high, counted]. */
function percentageRow(name, numbers, href, thin) {
  const share = numbers.slice(0, 3);
  return {name, texts: [withInterval(share, true), percent(numbers[3], 1)], marks: [{share, colour: "c0", tip: `${name}: ${withInterval(share)}`, href, thin}]};
}
const percentageChart = (rows, width) => intervalChart(rows, Math.min(width, 980), {axis: CLASS_AXIS, titles: ["Corrected", "As counted"]});

function percentagesBy(comparison, chosen) {
  const {kind, facet, column, bins, series, checked, documents, thin} = comparison, {classes} = corrected;
  const link = (n, bin) => facetValues[facet]?.includes(bins[bin]) && classLink(classes[n], {[facet]: bins[bin]});
  const rowsFor = (numbers) => () => [["class", column, "share", "low", "high", "counted", "checked", "documents"],
    ...numbers.flatMap((n) => bins.map((bin, place) => [classes[n], bin, ...series[n][place], checked[place], documents[place]]))];
  if (kind === "time") {
    const panels = series.map((own, n) => ({name: classes[n], colour: "c0", series: {shares: own.map((each) => each.slice(0, 3))}, link: (bin) => link(n, bin)}));
    return card(titleOf(comparison), figure(`Classes ${byWhat(comparison)}`, (width) => timePanels(comparison, panels, width, CLASS_AXIS), rowsFor([...series.keys()]),
      sentences(series.length < classes.length && `The ${series.length} largest classes.`, "Each has its own scale.", correctionNote())));
  }
  const n = Math.max(classes.slice(0, series.length).indexOf(chosen), 0), rows = bins.map((bin, place) => percentageRow(bin, series[n][place], link(n, place), thin[place]));
  const choice = h("select", {id: "shown-class", onchange: ({target}) => amend(address("percentages", {class: target.value}))},
    series.map((_, each) => h("option", {value: classes[each], selected: each === n}, clipped(classes[each], 50))));
  return card(titleOf(comparison), h("div.form", null, h("div", null, h("label", {for: choice.id}, "Class"), choice)),
    figure(`${classes[n]}, ${byWhat(comparison)}`, (width) => percentageChart(rows, width), rowsFor([n]), correctionNote()));
}

function percentagesView(_, options) {
  if (!data.percentages) return undefined;
  const MOST = 60, {classes, shares, comparisons, notes} = data.percentages;
  const lines = classes.slice(0, MOST).map((name, n) => percentageRow(name, shares[n], classLink(name)));
  const rows = () => [["class", "share", "low", "high", "counted"], ...classes.map((name, n) => [name, ...shares[n]])];
  return [
    heading("How common is each class?"),
    notes.map((text) => note(text)),
    !facetValues.class && countEdits() > 0 && note("These were worked out before your edits."),
    corrected && [
      card("In the whole collection", figure("Corrected percentages", (width) => percentageChart(lines, width), rows,
        sentences(classes.length > MOST && `The ${MOST} largest of ${classes.length} classes.`, correctionNote()))),
      comparisons.map((comparison) => percentagesBy(comparison, options.class))],
  ];
}
