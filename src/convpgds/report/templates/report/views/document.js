// One document: its text in colour, its columns, and why it got its class.

const STATUS_NOTES = {
  empty: "This document is empty.",
  non_answer: "This document only says that there is nothing to say, so it has no theme.",
  no_known_words: "This document has no known words.",
  no_theme: "This document has no word of any theme, so it counts towards none.",
  truncated: "This document is long, and the model read only its beginning.",
  unsure: "The model is unsure of this document's class, so a person should look at it.",
  other: "This document is unlike every class.",
};

/** Each way to colour a document: its name, what it shows, and the coloured text. */
function colourings(record, colours, options) {
  const {why} = record, only = options.theme ? shownTheme(Number(options.theme)) : undefined, pattern = searchPattern(options.q);
  const all = only && h("a", {href: documentAddress(record)}, "Colour every theme");
  const ways = {
    themes: hasThemes && ["Themes", ["Each passage has one theme, whose own words are in bold. ", all], () => byTheme(record, {colours, only, pattern})],
    evidence: why && ["Evidence", [h("span.word.for.strong", null, "Blue"), " speaks for ", own(data.classes[why.class]), ", and ",
      h("span.word.against.strong", null, "orange"), " against it. Strong words have a line, which is wavy if against. The number is a sentence's part of the score."], () => bySentence(record, "evidence")],
    attention: why?.attention.length > 0 && ["Attention", "The darker a word, the more the classifier heeds it within its sentence. The number is the sentence's share of the attention.",
      () => bySentence(record, "attention")],
    topics: !hasThemes && ["Topics", "The words of the heaviest topics are coloured, and carry their topic's number.", () => byTopic(record, colours)],
    plain: ["Plain", "As it was written.", () => prose(emphasised(record.text, null, pattern))],
  };
  return new Map(Object.entries(ways).filter(([, way]) => way));
}

function documentView(id, options) {
  const sharing = documentsById.get(id) ?? [], record = sharing.find(({row}) => `${row}` === options.row) ?? sharing[0];
  if (!record) return undefined;
  const contents = contentsOf(record), asked = options.topic && topicsById.get(Number(options.topic)), wrong = isWrong(record);
  const colours = distinctColours([...new Set([asked, ...contents.map(([item]) => item)].filter(Boolean))]);
  const ways = colourings(record, colours, options), usual = wrong ? "evidence" : options.q && !hasThemes ? "plain" : [...ways.keys()][0];
  const shown = ways.has(options.show) ? options.show : usual, [, explanation, paint] = ways.get(shown);
  const tab = ([key, [name]]) => h("a", {href: documentAddress(record, {...options, show: key}), "aria-current": key === shown && "true"}, name);
  const kept = record.columns.map((cell, place) => [data.corpus.columns[place], cell]);
  if (record.label && !data.corpus.columns.includes("label")) kept.push(["label", record.label]);
  return [
    heading("Document ", own(record.id)),
    wrong && mistakeCard(record),
    STATUS_NOTES[record.status] && note(STATUS_NOTES[record.status],
      record.status === "no_known_words" && (record.why || contents.length ? " The model goes by its meaning alone." : " The model can say nothing of it.")),
    h("div.reader", null,
      h("article.card", null, h("nav.tabs", {"aria-label": "Colouring"}, [...ways].map(tab)), remark(explanation), h("div.text", null, paint()), cutNote(record)),
      h("div", null, record.why && reasonsCard(record), subjectsCard(record, contents, colours),
        kept.length > 0 && card("Columns", table(`Columns of document ${record.id}`, ["Column", "Value"], kept)))),
  ];
}

function subjectsCard(record, contents, colours) {
  const noun = hasThemes ? "Theme" : "Topic", {subtheme} = mainOf(record);
  const rows = () => [[noun.toLowerCase(), `${noun.toLowerCase()}_name`, "share"], ...contents.map(([{id, name}, share]) => [id, name, share.toFixed(3)])];
  return contents.length > 0 && card(`${noun}s`,
    table(`${noun}s of document ${record.id}`, [noun, "Share"], contents.map(([item, share]) => [linkTo(item, colours.get(item)), shareCell(share, share)]), rows),
    hasThemes && remark(subtheme && ["Its main subtheme is ", subthemeLink(subtheme), ". "], contents.length > 1 && "Shares count single words, so a theme can have a share and no passage."));
}

/** What was chosen and what was given, each with its chance and the words that spoke for it. */
function mistakeCard(record) {
  const {why, rival, given, predicted} = record;
  const withChances = (numbers) => (numbers.length ? between(numbers.map((number) => [classChips([number]), ` at ${percent(chanceOf(record, number))}`]), ", ") : "no class");
  const side = ({class: number, phrases}) => {
    const listed = (sign) => phrases.filter(([, , share]) => sign * share > 0).sort((a, b) => sign * (b[2] - a[2])).slice(0, 3)
      .map(([text, , share]) => [h("q", null, own(text)), ` ${signed(share)}`]);
    const part = (words, sign) => listed(sign).length > 0 && [words, between(listed(sign), ", "), ". "];
    return h("li", null, h("b", null, own(data.classes[number])), ". ", part("For: ", 1) || "Nothing speaks for it. ", part("Against: ", -1));
  };
  return h("section.card.mistake", null, h("h3", null, "Why it went wrong"),
    h("p", null, "The model chose ", withChances(predicted), given.length ? [", and put the given ", withChances(given)] : ". It was given none", "."),
    why.bias > Math.abs(why.logit - why.bias) && h("p", null, "Most of the score of ", own(data.classes[why.class]), " is a constant, which it has whatever the words."),
    h("ul.hits", null, [why, rival].filter(Boolean).map(side)));
}

function reasonsCard(record) {
  const {why, given, predicted, chances} = record, name = data.classes[why.class];
  const most = largest(why.phrases.map(([, , share]) => Math.abs(share))) || 1;
  const rows = why.phrases.map(([text, topic, share]) => [
    h("span", null, own(text), " ", h("a.small.aside", {href: topicsById.has(topic) && `#topic/${topic}`}, `topic ${topic}`)),
    {value: share, text: signed(share), bar: Math.abs(share) / most},
  ]);
  const likely = ranked(chances, ([, chance]) => chance).map(([number, chance]) => [data.classes[number], shareCell(chance, chance)]);
  return card(predicted ? ["Why ", own(name), "?"] : ["Nearest to ", own(name)],
    table(`Classes of document ${record.id}`, ["Class", "Chance"], likely),
    data.multilabel && predicted && h("p", null, "It chooses ", classChips(predicted)),
    given && predicted && !isWrong(record) && h("p", null, "✓ It was given ", classChips(given)),
    rows.length > 0 && h("div.reasons", null,
      table(`Reasons for ${name} in document ${record.id}`, ["Strongest phrases", "For or against"], rows, () => [["phrase", "topic", "evidence"], ...why.phrases])),
    remark(`The parts of all its words, and a constant of ${signed(why.bias)}, add up exactly to the class's score of ${signed(why.logit)}. `,
      why.meaning !== 0 && `Of that, ${signed(why.meaning)} comes from what its sentences mean, and is spread over their words. `,
      "A higher score means a likelier class."));
}
