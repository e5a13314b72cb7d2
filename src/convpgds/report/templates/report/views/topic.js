// One phrase topic: its phrases, the words of each place, examples, neighbours and documents.

function topicView(id) {
  const topic = id && topicsById.get(Number(id));
  if (!topic) return undefined;
  const theme = themeOfTopic(topic.id), records = heldDocuments(topic.documents);
  const leaning = ([name, ratio], place) => [h("b", null, own(name)), ratio && ` (${ratio.toFixed(1)} times${place ? "" : " as common as in other classes"})`];
  const phraseRows = topic.phrases.map(({text, count: n}) => [text, {...wholeCell(n), bar: n / largest(topic.phrases.map((each) => each.count))}]);
  return withSiblings("Topics", topic.background ? backgroundTopics : subjectTopics, topic,
    heading(badge(topic), " ", own(topic.name)),
    h("p.lead", null, `This phrase topic is ${percent(topic.weight, 1)} of the text.`,
      theme && [" It is part of ", linkTo(theme)], topic.background && " It belongs to the background.",
      topic.leanings.length > 0 && [" It leans to ", between(topic.leanings.map(leaning), ", "), "."]),
    h("div.columns.narrow-first", null,
      card("Phrases", table(`Phrases of topic ${id}`, ["Phrase", "Times given"], phraseRows), remark("How often the model gave each phrase to this topic, in a sample of the training text. A search finds its other uses too.")),
      h("div", null, placesCard(topic), topic.examples.length > 0 && card("Examples", topic.examples.map(quotation)))),
    neighboursCard(topic),
    records.length > 0 && card("Where it weighs most", h("ul.documents", null, records.map((record) => documentItem(record, {show: "topics", topic: id})))));
}

function placesCard(topic) {
  const most = largest(topic.columns.flat().map(([, probability]) => probability));
  const place = (words, number) => h("div", null, h("h4", null, `Word ${number + 1}`), words.map(([word, probability]) => (
    h("div.bar", {style: `--share: ${probability / most}`}, own(word), " ", h("span.number", null, percent(probability))))));
  const rows = () => [["place", "word", "probability"], ...topic.columns.flatMap((words, number) => words.map((word) => [number + 1, ...word]))];
  return card("The likeliest words in each place", h("div.places", null, topic.columns.map(place)), saveButtons(`Words of topic ${topic.id}`, {rows}));
}

function neighboursCard(topic) {
  const [before, after] = [topic.before, topic.after].map((links) => links
    .map(([id, value]) => ({item: topicsById.get(id), value, text: percent(value)})).filter(({item}) => item));
  const lines = (side, links) => links.map(({item, value}) => [side, item.id, item.name, value]);
  const rows = () => [["side", "id", "topic", "probability"], ...lines("before", before), ...lines("after", after)];
  return before.length + after.length > 0 && card("The sentence before, and the sentence after",
    figure(`Before and after the topic ${topic.name}`, (width) => ribbonChart(topic, before, after, width), rows,
      sentences(`The chance of each other topic in the sentence there. This one follows itself with a chance of ${percent(topic.stays)}.`,
        data.model.directions === 1 && "The model has no backward chain, so what comes before is worked out from the forward one.")));
}
