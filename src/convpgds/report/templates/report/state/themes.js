// The themes as the reader's edits leave them. `themes/editing.py` does the same to a checkpoint.

let allThemes, themes, themesById; // `themes` are those shown, the largest first

function applyEdits() {
  const edited = data.themes.filter(({id}) => !(id in edits.into)).map((theme) => {
    const parts = [theme, ...mergedInto(theme.id).map((id) => originals.get(id))];
    const name = edits.names[theme.id] ?? (parts.find((part) => part.named) ?? theme).name;
    const hidden = edits.hidden[theme.id] ?? theme.hidden;
    return {...theme, ...(parts.length > 1 && joined(parts)), parts, name, hidden};
  });
  const total = sum(edited.filter(({hidden}) => !hidden).map(({share}) => share)) || 1;
  const scaled = (items) => ranked(items.map((item) => ({...item, share: item.share / total})), ({share}) => share);
  allThemes = scaled(edited.map((theme) => ({...theme, subthemes: scaled(theme.subthemes)})));
  themes = allThemes.filter(({hidden}) => !hidden);
  themesById = byKey(allThemes, "id");
}

function joined(parts) {
  const all = (key) => parts.flatMap((part) => part[key]);
  const share = sum(all("share")), phrases = byKey(all("phrases"), "text");
  const words = parts.flatMap((part) => part.words.map(([word, weight]) => [word, weight * part.share / (share || 1)]));
  const counts = pooled(all("phrases").map(({text, count}) => [text, count])).slice(0, 10);
  const inTurn = parts.flatMap((part) => part.documents.map((row, place) => [row, -place]));
  return {
    share,
    count: all("count").includes(null) ? null : sum(all("count")),
    subthemes: all("subthemes"),
    words: pooled(words).slice(0, 20),
    phrases: counts.map(([text, count]) => ({...phrases.get(text), count})),
    documents: [...new Set(ranked(inTurn, ([, place]) => place).map(([row]) => row))],
    topics: all("topics"),
    alike: all("alike"),
    flags: [],
  };
}

/** The shown theme that holds the model's theme `id`, if any. */
function shownTheme(id) {
  const theme = themesById.get(ownerOf(id));
  return theme?.hidden ? undefined : theme;
}

/** [theme, share] pairs from [id, share] pairs, with merged themes added up. */
const asThemes = (pairs) => pooled(pairs.map(([id, share]) => [shownTheme(id), share]).filter(([theme]) => theme));

/** A theme's {shares, varies, differences} in a comparison. Shares add up; intervals do not. */
function seriesOf(comparison, theme) {
  const parts = theme.parts.map(({id}) => comparison.themes[id]);
  if (parts.includes(undefined)) return undefined;
  if (parts.length === 1) return parts[0];
  const shares = comparison.bins.map((_, bin) => [sum(parts.map((part) => part.shares[bin][0])), null, null]);
  return {shares, varies: null, differences: []};
}

applyEdits();
