// How the columns of a formula go with each theme's share, with the others held fixed.

/** A merged theme's effects are known only once the report is written again. */
function measuredTheme(id) {
  const theme = themesById.get(id);
  return theme?.parts.length === 1 && !theme.hidden && theme;
}

const effectRows = ({rows}) => rows.map((row) => ({...row, theme: measuredTheme(row.theme)})).filter(({theme}) => theme);
/** The surest first. */
const effectFindings = () => ranked((data.effects?.terms ?? []).flatMap(effectRows).filter(({finding}) => finding), ({p}) => -p);

/** `effects.py` leaves a mark for the theme's name. */
function findingWords({theme, finding}) {
  const [before, ...after] = finding.split("“\ue000”");
  return [before, linkTo(theme), after];
}

const effectsTable = (terms) => () => [["theme", "theme_name", "term", "estimate", "low", "high", "p", "meaning"],
  ...terms.flatMap((term) => effectRows(term).map(({theme, estimate, low, high, p, meaning}) => [theme.id, theme.name, term.name, estimate, low, high, p, meaning]))];

function forestFigure(term) {
  const line = ({theme, estimate, low, high, finding}) => {
    const share = [estimate, low, high].map((value) => (value === null ? null : value * term.step));
    const text = `${points(share[0])}${low === null ? "" : ` (${points(share[1])} to ${points(share[2])})`}`;
    return {name: theme.name, href: addressOf(theme), texts: [text], marks: [{share, colour: finding ? "c0" : "c7", hollow: !finding, tip: `${theme.name}: ${text}`}]};
  };
  const options = {axis: term.axis, titles: ["Points"], hollow: "Chance could explain it", format: (value) => tickText(value).slice(0, -1).replace("-", "−")};
  const draw = (width) => intervalChart(ranked(effectRows(term), ({estimate}) => estimate).map(line), Math.min(width, 980), options);
  return figure(`Effect of ${term.name} on each theme`, draw, effectsTable([term]), `Formula: ${data.effects.formula}. ${data.effects.summary} Each interval is for its own theme alone.`);
}

function curvesCard(curves) {
  const {period, group, bins} = curves, shown = themes.filter(({id}) => measuredTheme(id) && id in curves.themes), title = `Along ${period}${group && `, for ${group}`}`;
  const panels = shown.map((theme) => ({name: theme.name, href: addressOf(theme), colour: colourOf(theme), series: {shares: curves.themes[theme.id]}, link: () => false}));
  const rows = () => [["theme", "theme_name", "x", "share", "low", "high"], ...shown.flatMap(({id, name}) => bins.map((x, bin) => [id, name, x, ...curves.themes[id][bin]]))];
  return shown.length > 0 && card(own(title), figure(title, (width) => timePanels(curves, panels, width), rows, `Formula: ${data.effects.formula}. Each theme has its own scale.`));
}

function effectsView() {
  if (!data.effects) return undefined;
  const FIRST = 10, OPEN = 4, {formula, summary, terms, curves, notes} = data.effects, findings = effectFindings();
  const list = (found) => h("ul.hits", null, found.map((each) => h("li", null, findingWords(each))));
  const plain = terms.filter((term) => term.axis && effectRows(term).length);
  return [
    heading("Effects of ", own(formula)),
    notes.map((text) => note(text)),
    (hidesAny() || themes.some(({parts}) => parts.length > 1))
      && note("Themes that you merged or hid are left out here, and the others are as they were. For new estimates, apply your edits and write the report again."),
    terms.length > 0 && h("section.card", null, cardHead("Findings", saveButtons(`Effects of ${formula}`, {rows: effectsTable(terms)})),
      findings.length ? list(findings.slice(0, FIRST)) : h("p", null, "No effect is larger than chance would give."),
      findings.length > FIRST && folded(`${whole(findings.length - FIRST)} more`, () => list(findings.slice(FIRST))), remark(summary)),
    plain.map((term, n) => card(own(term.name), n < OPEN ? forestFigure(term) : folded("Its effect on each theme", () => forestFigure(term)))),
    curves.map(curvesCard),
  ];
}

function effectsCard(theme) {
  const findings = effectFindings().filter((each) => each.theme === theme).slice(0, 5);
  return findings.length > 0 && card("Effects", h("ul.hits", null, findings.map((each) => h("li", null, findingWords(each)))), h("a", {href: "#effects"}, "All the effects"));
}
