import html
import re

from hypothesis import example, given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugin_util import markdown_to_safe_html

from convpgds.fitted.checkpoint import read_checkpoint
from convpgds.training.board import as_plain_text
from tests.training.tiny import last_of, run_train, write_csv


def events_of(out):
    return EventAccumulator(str(out / "tensorboard")).Reload()


def shown_rows(markdown):
    """The cells of a table as TensorBoard renders it. None may hold a tag."""
    rows = re.findall(r"<tr>(.*?)</tr>", markdown_to_safe_html(markdown), re.DOTALL)[1:]
    cells = [re.findall(r"<td>(.*?)</td>", row, re.DOTALL) for row in rows]
    assert not any("<" in cell for row in cells for cell in row)
    return [list(map(html.unescape, row)) for row in cells]


def topic_table(out):
    last = events_of(out).Tensors("topics/phrases/text_summary")[-1]
    return shown_rows(last.tensor_proto.string_val[0].decode())


def test_the_board_holds_curves_phrases_and_transitions(trained):
    events = events_of(trained)
    for name in ("log_likelihood", "kl_forward", "kl_backward", "classification_loss", "step_size"):
        assert [event.step for event in events.Scalars(f"train/{name}")] == [2, 4, 6]
    for name in ("validation/accuracy", "validation/masked_perplexity", "topics/in_use"):
        assert [event.step for event in events.Scalars(name)] == [3, 6]
    assert set(events.Tags()["images"]) == {"transitions/forward", "transitions/backward"}

    phrases, rows = read_checkpoint(last_of(trained))["usage"]["phrases"], topic_table(trained)
    assert len(rows) == 17
    for topic, _, listed in rows:  # a topic has one id everywhere
        assert listed.split("; ")[0] == (phrases[int(topic)] or [{"text": ""}])[0]["text"]


@given(st.text("ab1 \n\\`*_{}[]()!|~<>&#;:/.-+\"'", min_size=1))
@example("<script>alert(1)</script> ![a](b) | **c** &lt; <a@b.c>")
def test_any_text_shows_as_itself(text):
    table = f"| a | b |\n|---|---|\n| {as_plain_text(text)} | end |"
    assert shown_rows(table) == [[" ".join(text.split()), "end"]]


def test_markup_in_documents_shows_as_text(tmp_path):
    text = "[a](b) **bold** x|y <img>"
    data = write_csv(tmp_path / "markup.csv", [(text, "")] * 12)
    run_train(data, tmp_path / "run", "data.tokens=spaces", "inference=sgmcmc")
    words = {word for row in topic_table(tmp_path / "run") for word in re.split(";? ", row[2])}
    assert {"[a](b)", "**bold**", "x|y"} <= words <= {*text.split(), ""}
