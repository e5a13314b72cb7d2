// The themes as the reader's edits leave them. `themes/editing.py` does the same to a checkpoint.

let allThemes, themes, themesById, subthemesById; // `themes` are those shown, the largest first

function applyEdits() {
  const edited = data.themes.filter(({id}) => !(id in edits.into)).map((theme) => {
    const parts = partsOf(theme.id).map((id) => originals.get(id)), name = nameOf(theme.id);
    const hidden = edits.hidden[theme.id] ?? theme.hidden;
    return {...theme, ...(parts.length > 1 && joined(parts)), parts, name, hidden};
  });
  const total = sum(edited.filter(({hidden}) => !hidden).map(({share}) => share)) || 1;
  const scaled = (items) => ranked(items.map((item) => ({...item, share: item.share / total})), ({share}) => share);
  allThemes = scaled(edited.map((theme) => ({...theme, subthemes: scaled(theme.subthemes)})));
  themes = allThemes.filter(({hidden}) => !hidden);
  themesById = byKey(allThemes, "id");
  subthemesById = byKey(allThemes.flatMap(({subthemes}) => subthemes), "id");
}

function joined(parts) {
  const all = (key) => parts.flatMap((part) => part[key]);
  const inTurn = (key) => ranked(parts.flatMap((part) => [...part[key].entries()]), ([place]) => -place).map(([, item]) => item);
  const share = sum(all("share"));
  const words = parts.flatMap((part) => part.words.map(([word, weight]) => [word, weight * part.share / (share || 1)]));
  return {
    share,
    count: all("count").includes(null) ? null : sum(all("count")),
    subthemes: all("subthemes"),
    words: pooled(words).slice(0, 20),
    phrases: [...byKey(inTurn("phrases"), "text").values()].slice(0, 10),
    documents: [...new Set(inTurn("documents"))],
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

const ownerOfSubtheme = (subtheme) => allThemes.find(({subthemes}) => subthemes.includes(subtheme));

/** The {theme, subtheme} that a document counts for. A subtheme that is all of its theme is not named. */
function mainOf({cell}) {
  const theme = shownTheme(valueIn(cell, "theme"));
  return {theme, subtheme: theme?.subthemes.length > 1 ? subthemesById.get(valueIn(cell, "subtheme")) : undefined};
}

applyEdits();
