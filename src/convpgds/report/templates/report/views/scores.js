// The scores, each with what it means, and what the page was made from.

const decimal = (value) => value.toFixed(2);
const share1 = (value) => percent(value, 1);

/** Key, name, format and meaning. "*" stands for the held-out part. */
const SCORES = [
  ["themes/npmi", "Coherence of the themes", decimal, "Whether a theme's top words occur together (NPMI). 0 is chance, and 1 is always. It favours rare words, so read the themes too."],
  ["themes/diversity", "Diversity of the themes", share1, "The share of the themes' top words that are distinct. A low value means that themes repeat each other."],
  ["themes/nmi", "Agreement with the labels", decimal, "How well each document's largest theme tells its label (NMI). 0 is not at all, and 1 is exactly. Good themes need not follow the labels."],
  ["themes/stability", "Stability", decimal, "How far runs from different random starts group the documents alike. 0 is chance, and 1 is the same every time."],
  ["themes/flagged", "Doubtful themes", whole, "Those that are very small, that hang together poorly, or that repeat another. Each says why in its own view."],
  ["*/calibration_error", "Error of confidence", share1, "The mean gap between how sure the classifier says it is and how often it is right. Lower is better."],
  ["*/masked_perplexity", "Perplexity", whole, "Words are hidden, and the model guesses them. It is as unsure as if it chose among this many. Lower is better."],
  ["*/unigram_perplexity", "Perplexity by frequency alone", whole, "The same for a guess that knows only how common each word is. The model should be below it."],
  ["topics/in_use", "Topics in use", whole, "Phrase topics that hold more than a trace of the text."],
  ["topics/npmi", "Coherence of the topics", decimal, "Whether a phrase topic's top words occur together (NPMI). 0 is chance, and 1 is always."],
  ["topics/diversity", "Diversity of the topics", share1, "The share of the phrase topics' top words that are distinct."],
];

/** Whether the scores were measured on this page's documents, and those are not training's own. */
const scoredElsewhere = () => data.scores.scored !== null && !data.corpus.asTrained;

function scoredOn({part, learned}) {
  if (data.scores.scored !== null && learned === null) return "On the labelled documents here. It is not known whether the model learned from any of them.";
  if (scoredElsewhere()) return "On the documents here whose labels the model never saw.";
  return part === "test" ? "On the test documents that training held out." : "On training's validation documents, which also served to tune the model.";
}

function leftOutNote({learned, unreadable}) {
  const reasons = [learned > 0 && `${count(learned, "document")} that the model saw with a label in training`,
    unreadable > 0 && `${count(unreadable, "labelled document")} with no known word`].filter(Boolean);
  return reasons.length > 0 && note(`The scores leave out ${reasons.join(", and ")}.`, !data.scores.byClass && !scorePrefixes(data.scores).crossed && " That leaves none here to score classes on.");
}

function overlapNote({seen, documents}) {
  if (seen === null) return "Its checkpoint does not record its texts, so it is not known whether the documents here were among them.";
  return `Of the ${count(documents, "document")} here, ${seen ? whole(seen) : "none"} ${seen > 1 ? "were" : "was"} in its training.`;
}

/** Of the classifier's metrics and the baseline's. With no held-out label, cross-validation's stand in. */
function scorePrefixes({metrics, part}) {
  const crossed = !(`${part}/accuracy` in metrics) && "cross_validation/accuracy" in metrics;
  return crossed ? {own: "cross_validation/", baseline: "cross_validation/tfidf_", crossed} : {own: `${part}/`, baseline: "baseline/tfidf_", crossed};
}

function classifierCard({metrics, part}) {
  const KEYS = ["accuracy", "accuracy_low", "accuracy_high", "macro_f1", "micro_f1"], prefixes = scorePrefixes({metrics, part});
  const rows = [[prefixes.own, "This model"], [prefixes.baseline, "Baseline: TF-IDF and a linear SVM"]]
    .filter(([prefix]) => `${prefix}accuracy` in metrics).map(([prefix, name]) => {
      return [name, ...KEYS.map((key) => metrics[prefix + key])];
    });
  const cells = ([name, accuracy, low, high, ...f1]) => [name, shareCell(accuracy), {text: `${share1(low)} to ${share1(high)}`}, ...f1.map((each) => shareCell(each))];
  return rows.length > 0 && card("How often the class is right",
    table("Accuracy", ["Classifier", data.multilabel ? "All labels right" : "Accuracy", "95% interval", "Macro-F1", "Micro-F1"], rows.map(cells), () => [["classifier", ...KEYS], ...rows]),
    remark(prefixes.crossed ? "By cross-validation: each label was hidden in turn, and then all were learned from." : scoredOn(data.scores),
      " F1 balances what is missed against what is wrongly chosen: macro counts each class alike, and micro each label. ",
      rows.length > 1 ? `The baseline counts words, and learned from ${scoredElsewhere() && !data.scores.keptBaseline ? "the train part of this page's data" : "the same labels"}.` : "There is no baseline: it needs training with labels and evaluation.baseline=true."));
}

function confusionCard({byClass, confusion: {classes, cells}, counted}) {
  const names = classes.map((number) => data.classes[number]), totals = new Map(byClass), counts = new Map(cells.map(([given, chosen, n]) => [`${given} ${chosen}`, n]));
  const cell = (i, j) => {
    const n = counts.get(`${classes[i]} ${classes[j]}`) ?? 0, href = n > 0 && filterLink({given: names[i], class: names[j], scored: 1});
    return {level: n / (totals.get(classes[i]) || 1), text: n ? whole(n) : "", tip: `Given ${names[i]}, predicted ${names[j]}: ${whole(n)}`, href};
  };
  const rows = () => [["given", "predicted", "documents"], ...cells.map(([given, chosen, n]) => [data.classes[given], data.classes[chosen], n])];
  return card("Which classes are confused", canFilter && remark("Click a number for its documents."),
    figure("Confusion matrix", (width) => heatMap(names.map((name) => ({name})), names, cell, width, ["Given class", "Predicted class"]), rows,
      sentences(`Counts of ${count(counted, "labelled document")}; the diagonal is right. Darker is a larger part of its row.`,
        byClass.length > names.length && `These are the ${names.length} most frequent of ${byClass.length} classes, and the CSV has all.`)));
}

function classCards(scores) {
  const MOST = 200, {byClass, confusion, counted} = scores;
  if (!byClass) return null;
  const plain = byClass.map(([number, given, predicted, hits, f1]) => [data.classes[number], given, hits, given - hits, predicted - hits, f1]);
  const row = ([name, ...numbers]) => [toDocuments(filterLink({given: name, scored: 1}), own(name)), ...numbers.slice(0, -1).map(wholeCell), shareCell(numbers.at(-1), numbers.at(-1))];
  const byName = card("By class", table("Scores by class", ["Class", "Documents", "Found", "Missed", "Wrongly chosen", "F1"], plain.slice(0, MOST).map(row),
    () => [["class", "documents", "found", "missed", "wrongly_chosen", "f1"], ...plain]),
  remark(`Counted on ${count(counted, "labelled document")}.`, plain.length > MOST && ` These are the ${MOST} most frequent of ${plain.length} classes.`),
  data.documents.some(isWrong) && h("a", {href: filterLink({status: "wrong", scored: 1})}, "Read documents that the model got wrong"));
  if (!confusion) return byName;
  return confusion.classes.length > 8 ? [confusionCard(scores), byName] : columns(confusionCard(scores), byName);
}

function aboutCard() {
  const {model, corpus} = data;
  return card("About this page",
    h("p", null, `The model is ${model.name}, with ${count(model.filters, "phrase topic")} of up to ${count(model.width, "word")}. It learned from ${count(model.words, "word")}.`,
      corpus && !corpus.asTrained && ` ${overlapNote(corpus)} Words and phrases are training's; shares and examples come from these documents.`),
    h("p", null, holdingNote(), corpus?.surveyed > 0 && ` Topics' examples and leanings come from ${count(corpus.surveyed, "document")} taken at random.`,
      corpus?.guessed > 0 && ` ${whole(corpus.guessed)} of those have no label, and count under their predicted class.`));
}

function scoresView() {
  const {metrics, part, scored, inPart} = data.scores;
  const rows = SCORES.map(([key, ...rest]) => [metrics[key.replace("*", part)], ...rest]).filter(([value]) => value != null);
  const source = scored === null ? "Measured when the model was trained."
    : `Measured for this page on ${scored < inPart ? `${whole(scored)} of ` : ""}the ${count(inPart, data.corpus.asTrained ? `${part} document` : "document")}.`;
  return [
    heading("How good is the model?"),
    h("p", null, Object.keys(metrics).length ? source : "There are no scores: the run's metrics.json was not beside the checkpoint, and no documents were held out."),
    leftOutNote(data.scores),
    classifierCard(data.scores),
    classCards(data.scores),
    rows.length > 0 && h("section.card", null,
      h("dl.scores", null, rows.map(([value, name, format, meaning]) => h("div", null, h("dt", null, name), h("dd.value", null, format(value)), h("dd.muted.small", null, meaning)))),
      saveButtons("Scores", {rows: () => [["score", "value", "meaning"], ...rows.map(([value, name, , meaning]) => [name, value, meaning])]})),
    aboutCard(),
  ];
}
