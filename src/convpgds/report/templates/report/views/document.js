// One document: its text in colour, its columns, and why it got its class.

const STATUS = {
  empty: "This document is empty.",
  non_answer: "This document only says that there is nothing to say, so it has no theme.",
  no_known_words: "This document has no known words, so the model can say nothing of it.",
  no_theme: "This document has no word of any theme, so it counts towards none.",
  truncated: "This document is long, and the model read only its beginning.",
};

/** Each way to colour a document: its name, what it shows, and the coloured text. */
function colourings(record, colours, options) {
  const {why} = record, only = options.theme ? shownTheme(Number(options.theme)) : undefined;
  const all = only && h("a", {href: address(`document/${record.row}`)}, "Colour every theme");
  const ways = {
    themes: hasThemes && ["Themes", ["Each passage has one theme, whose own words are in bold. ", all],
      () => byTheme(record, {colours, only, pattern: searchPattern(options.q ?? "")})],
    evidence: why && ["Evidence", [h("span.word.for.strong", null, "Blue, with a straight line,"), " speaks for ", own(data.classes[why.class]), ". ",
      h("span.word.against.strong", null, "Orange, with a wavy line,"), " speaks against it. The number is a sentence's part of the score."], () => bySentence(record, "evidence")],
    attention: why?.attention.length > 0 && ["Attention", "The darker a word, the more the classifier heeds it within its sentence. The number is the sentence's share of the attention.",
      () => bySentence(record, "attention")],
    topics: !hasThemes && ["Topics", "The words of the heaviest topics are coloured, and carry their topic's number.", () => byTopic(record, colours)],
    plain: ["Plain", "As it was written.", () => prose(emphasised(record.text, null, searchPattern(options.q ?? "")))],
  };
  return new Map(Object.entries(ways).filter(([, way]) => way));
}

function documentView(row, options) {
  const record = documentsByRow.get(row);
  if (!record) return undefined;
  const contents = contentsOf(record), asked = options.topic && topicsById.get(Number(options.topic));
  const colours = distinctColours([...new Set([asked, ...contents.map(([item]) => item)].filter(Boolean))]);
  const ways = colourings(record, colours, options), usual = options.q && !hasThemes ? "plain" : [...ways.keys()][0];
  const shown = ways.has(options.show) ? options.show : usual, [, explanation, paint] = ways.get(shown);
  const tab = ([key, [name]]) => h("a", {href: address(`document/${row}`, {...options, show: key}), "aria-current": key === shown && "true"}, name);
  const kept = record.columns.map((cell, place) => [data.corpus.columns[place], cell]);
  if (record.label) kept.push(["label", record.label]);
  const noun = hasThemes ? "Theme" : "Topic";
  return [
    heading("Document ", own(record.id)),
    STATUS[record.status] && note(STATUS[record.status]),
    h("div.reader", null,
      h("article.card", null, h("nav.tabs", {"aria-label": "Colouring"}, [...ways].map(tab)), remark(explanation), h("div.text", null, paint()), cutNote(record)),
      h("div", null,
        record.why && reasonsCard(record),
        contents.length > 0 && card(`${noun}s`,
          table(`${noun}s of ${record.id}`, [noun, "Share"], contents.map(([item, share]) => [linkTo(item, colours.get(item)), shareCell(share, share)])),
          hasThemes && remark("Shares count single words, so a theme can have a share and no passage.")),
        kept.length > 0 && card("Columns", table(`Columns of ${record.id}`, ["Column", "Value"], kept)))),
  ];
}

function reasonsCard(record) {
  const {why, given, predicted} = record, name = data.classes[why.class];
  const most = largest(why.phrases.map(([, , share]) => Math.abs(share))) || 1;
  const rows = why.phrases.map(([text, topic, share]) => [
    h("span", null, own(text), " ", h("a.small.aside", {href: topicsById.has(topic) && `#topic/${topic}`}, `topic ${topic}`)),
    {value: share, text: signed(share), bar: Math.abs(share) / most},
  ]);
  return card(["Why ", own(name), "?"],
    h("p", null, `The model gives it a chance of ${percent(why.probability, 0)}.`, data.multilabel && [" It chooses ", classChips(predicted)]),
    given && h("p", {class: isWrong(record) && "wrong"}, isWrong(record) ? "✗ It was given " : "✓ It was given ", classChips(given)),
    rows.length > 0 && h("div.reasons", null, table(`Reasons for ${record.id}`, ["Strongest phrases", "For or against"], rows)),
    remark(`The parts of all its words, and a constant of ${signed(why.bias)}, add up exactly to the class's score of ${signed(why.logit)}. `,
      why.meaning !== 0 && `Of that, ${signed(why.meaning)} comes from what its sentences mean, and is spread over their words. `,
      "A higher score means a likelier class."));
}
