// The list of phrase topics, which is the first screen of a model without themes.

const subjectTopics = data.topics.filter((topic) => !topic.background);
const backgroundTopics = data.topics.filter((topic) => topic.background);

function topicEntry(topic) {
  const theme = themeOfTopic(topic.id), others = topic.phrases.map(({text}) => text).filter((text) => text !== topic.name);
  return entry(topic, topic.weight, (topic.background ? backgroundTopics : subjectTopics)[0].weight, [
    topic.leanings.slice(0, 1).map(([name]) => [" ", h("span.chip.small", null, own(clipped(name, 40)))]),
    theme && [" ", h("span.muted.small", null, "in ", own(theme.name))],
    terms("words", topic.words),
    terms("phrases", others.slice(0, 5)),
  ]);
}

function topicsView() {
  const FIRST = 30, list = (topics) => h("ol.entries", null, topics.map(topicEntry));
  const rows = () => [["id", "weight", "background", "phrases"],
    ...data.topics.map(({id, weight, background, phrases}) => [id, weight, background, phrases.map(({text}) => text).join(", ")])];
  const map = !hasThemes && likenessMap(subjectTopics, "topic", (id) => topicsById.get(id));
  return [
    h("h2.unseen", {tabindex: -1}, "Phrase topics"),
    h("div.overview", null,
      h("div", null, !hasThemes && highlights(), h("section.card", null,
        cardHead([count(subjectTopics.length, "phrase topic"), ", the heaviest first"], saveButtons("Topics", {rows})),
        remark(`A topic is a pattern for a phrase of up to ${count(data.model.width, "word")}, with a choice of words in each place. The number is its share of the text.`,
          data.topics.length < data.model.filters && ` Only ${whole(data.topics.length)} of the model's ${whole(data.model.filters)} are listed.`),
        list(subjectTopics.slice(0, FIRST)),
        subjectTopics.length > FIRST && folded(count(subjectTopics.length - FIRST, "more topic"), () => list(subjectTopics.slice(FIRST))),
        backgroundTopics.length > 0 && folded(`The background: ${count(backgroundTopics.length, "topic")} of words that belong to no subject`, () => list(backgroundTopics)))),
      map && h("section.card.map", null, h("h3", null, "Which topics are alike"), map)),
    transitionsCard(),
    !hasThemes && [closingNote(), remark("This model has no themes. ", h("code", null, "convpgds explore"), " groups phrase topics into subjects.")],
  ];
}

function transitionsCard() {
  const {ids, matrices} = data.transitions, topics = ids.map((id) => topicsById.get(id));
  const grid = (direction) => {
    const matrix = matrices[direction], most = largest(matrix.flatMap((row, i) => row.filter((_, j) => i !== j))) || 1;
    const cell = (i, j) => ({
      level: Math.sqrt(matrix[i][j] / most),
      text: matrix[i][j] < 0.005 ? "" : (100 * matrix[i][j]).toFixed(0),
      tip: `${topics[i].name}, with ${topics[j].name} in the ${direction === "forward" ? "next" : "previous"} sentence: ${percent(matrix[i][j])}`,
    });
    const names = topics.map(({name}) => name), side = direction === "forward" ? "next" : "previous";
    const rows = () => [["topic", "topic_name", side, `${side}_name`, "probability"], ...matrix.flatMap((row, i) => row.map((chance, j) => [ids[i], names[i], ids[j], names[j], chance]))];
    const draw = (width) => heatMap(topics.map((topic) => ({name: topic.name, href: addressOf(topic)})), names, cell, width, ["Topic of a sentence", `Topic of the ${side} sentence`]);
    return figure(`Transitions, ${direction}`, draw, rows,
      `A number is the chance, in percent, that the model carries a row's topic to a column's; darker is more. A row sums to 100 over all ${count(data.model.filters, "topic")}.`);
  };
  return matrices.forward && card("What follows what",
    grid("forward"), matrices.backward && folded("The same for the sentence before", () => grid("backward")));
}
