// Forms for renaming, merging and hiding themes, and for saving the result.

function edit(change) {
  keepEdit(change);
  refresh();
}

/** Brings the menu and the list of edits up to date, and leaves the forms alone. */
function showEdits() {
  document.getElementById("edit-count")?.replaceChildren(countEdits() ? ` (${countEdits()})` : "");
  document.getElementById("your-edits")?.replaceChildren(...savingForm());
}

function editForm(theme) {
  const {id} = theme, others = themes.filter((other) => other !== theme);
  const name = h("input", {id: `name-${id}`, value: theme.name, maxlength: 200, dir: "auto", autocomplete: "off"});
  const target = h("select", {id: `target-${id}`, required: true}, h("option", {value: ""}, "Choose a theme"),
    others.map((other) => h("option", {value: other.id}, `${other.id}  ${clipped(other.name, 40)}`)));
  const button = (key, text, change) => h("button", {type: "button", id: `${key}-${id}`, onclick: () => edit(change)}, text);
  const renaming = () => rename(id, name.value);
  name.addEventListener("input", () => { // so that a name is never lost for want of a click
    keepEdit(renaming);
    showEdits();
  });
  name.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && edit(renaming));
  const merging = h("button", {type: "button", id: `merge-${id}`, onclick: () => target.reportValidity() && edit(() => merge(id, Number(target.value)))}, "Merge");
  return h("div.form", null,
    h("div", null, h("label", {for: name.id}, "Name"), name, button("rename", "Rename", renaming)),
    !theme.hidden && others.length > 0 && h("div", null, h("label", {for: target.id}, "Merge into"), target, merging),
    h("div", null,
      others.length > 0 && button("hide", theme.hidden ? "Show" : "Hide", () => setHidden(id, !theme.hidden)),
      theme.parts.slice(1).map((part) => button(`split-${part.id}`, ["Split off ", own(clipped(part.name, 30))], () => delete edits.into[part.id]))));
}

function themeEditor(theme) {
  return h("details.editor", {id: "editor"}, h("summary", null, "Rename, merge or hide"), editForm(theme),
    countEdits() > 0 && h("p", null, h("a", {href: "#edits"}, `Review and save ${count(countEdits(), "edit")}`)));
}

function savingForm() {
  return countEdits() ? [
    h("pre", null, editsAsYaml()),
    h("div.form", null, h("div", null,
      h("button.primary", {type: "button", id: "save-edits", onclick: () => download("edits.yaml", "application/yaml", editsAsYaml())}, "Save edits.yaml"),
      h("button", {type: "button", onclick: () => edit(() => { edits = noEdits(); })}, "Undo all"))),
    h("p", null, "Then apply it to the model, and write the report again from the result:"),
    h("pre", null, "convpgds edit ckpt=CKPT edits=edits.yaml out=edited.ckpt\nconvpgds report ckpt=edited.ckpt out=edited.html"),
  ] : [h("p", null, "There are none yet.")];
}

function editsView() {
  const row = (theme) => h("div", {role: "group", "aria-label": `Theme ${theme.id}`},
    linkTo(theme), " ", h("span.muted.small", {dir: "auto"}, theme.hidden ? "hidden" : otherWords(theme).slice(0, 6).join(", ")), editForm(theme));
  return hasThemes && [
    heading("Rename, merge and hide"),
    h("p", null, "Edits show at once, in this browser only. The file that you were sent stays as it is."),
    h("div.overview", null,
      card("Themes", h("div.edit-list", null, allThemes.map(row))),
      h("section.card.map", null, h("h3", null, "Your edits"), h("div", {id: "your-edits"}))),
  ];
}
