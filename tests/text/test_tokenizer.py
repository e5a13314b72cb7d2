import tracemalloc
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds.text import Tokenizer

CASES = {
    "Didn't LOVE it.<br />Sent back.": "didn't love it|sent back",
    "Didn’t &amp; can&#39;t, <i>caf&eacute;</i>": "didn't can't café",
    "great film. i loved it!really?": "great film|i loved it|really",
    "Mr. J. Smith left the U.S. on time. So do I. The end.Then": (
        "mr j smith left the u.s on time|so do i|the end|then"
    ),
    'He said "no." It cost 1,000.50, so 3/10': "he said no|it cost 1,000.50 so 3/10",
    "hard\r\n  wrapped\r\n\r\nnew paragraph": "hard wrapped|new paragraph",
    "x < y and <ticker> z > 1": "x y and ticker z 1",
    "<script>var a</script><p class='b'>c</p>d": "c|d",
    "\x1b[32msoft\u00adware\x1b[0m": "software",
    "电池很好。屏幕太暗！": "电 池 很 好|屏 幕 太 暗",
    unicodedata.normalize("NFD", "Très déçu"): "très déçu",
    "Хорошо. बहुत अच्छा। 좋아요 ＯＫ": "хорошо|बहुत अच्छा|좋아요 ok",
    "love❤️it 👍🏽🇫🇷 ©": "love ❤ it 👍🏽 🇫🇷",
    "": "",
    " ... ": "",
}


def shown(sentences):
    return "|".join(map(" ".join, sentences))


@pytest.mark.parametrize("text", CASES)
def test_sentences_and_tokens(text):
    assert shown(Tokenizer().split(text)) == CASES[text]


def test_options_for_text_that_is_already_split():
    tokenizer = Tokenizer(lowercase=False, tokens="spaces", sentences="lines", stop_words=["the"])
    assert (
        shown(tokenizer.split("the C++ , e-mail . The\n电池 很好 。")) == "C++ e-mail The|电池 很好"
    )


def test_spans_point_into_the_original_text():
    text = "İyi &amp; d&eacute;j&agrave;.<br />Sent <b>BACK</b>"
    written = [[text[t.start : t.end] for t in tokens] for tokens in Tokenizer().spans(text)]
    assert written == [["İyi", "d&eacute;j&agrave;"], ["Sent", "BACK"]]


PIECES = [
    *"aBz19 .,'_/!\n’é电。👍İ",
    "<br>",
    "<b>",
    "&amp;",
    "&#65;",
    "Mr.",
    "\u0301",
    "\u00ad",
    " a ",
]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text(max_size=20),
    st.builds(
        Tokenizer,
        st.booleans(),
        st.sampled_from(["words", "spaces"]),
        st.sampled_from(["punctuation", "lines"]),
        st.sampled_from([(), ("a",)]),
        st.integers(1, 20),
        st.integers(1, 5),
    ),
)
def test_the_fast_path_equals_the_one_with_spans(text, tokenizer):
    spans = tokenizer.spans(text)
    assert tokenizer.split(text) == [[token.word for token in tokens] for tokens in spans]
    assert all(0 < len(tokens) <= tokenizer.max_sentence_tokens for tokens in spans)
    assert all(0 <= t.start < t.end <= len(text) for tokens in spans for t in tokens)


@pytest.mark.parametrize("n_words", [100_000, 5_000_000])
def test_one_endless_line_is_cut_in_bounded_memory(n_words):
    line = "word " * n_words
    tracemalloc.start()
    sentences, cut = Tokenizer().split_and_flag(line)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cut
    assert sum(map(len, sentences)) == 10_000
    assert {len(tokens) for tokens in sentences} == {126, 127}
    assert peak < 20e6
