import tracemalloc
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds.errors import UserError
from convpgds.text import DataSettings, Tokenizer
from convpgds.text.patterns import LINK, LINK_HINT, SENTENCE_END
from tests.text.reading import CASES as FILES
from tests.text.reading import read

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
    "电池很好。屏幕太暗！": "电池 很好|屏幕 太 暗",
    unicodedata.normalize("NFD", "Très déçu"): "très déçu",
    "Хорошо. बहुत अच्छा। 좋아요 ＯＫ": "хорошо|बहुत अच्छा|좋아요 ok",
    "love❤️it 👍🏽🇫🇷 ©": "love ❤ it 👍🏽 🇫🇷",
    "See https://a.org/p?id=1&amp;x=2. Or (www.b.de/c?d), t.co/Ab!": "see|or",
    "Ask ann.lee+x@a.example.org at Amazon.com, doi:10.1000/x.y?z": "ask at amazon.com doi",
    "看https://a.cn/x?y=1很好 @ann": "看 很好 ann",
    "电池很好.屏幕3.5寸.OK．좋아요.네": "电池 很好|屏幕 3.5 寸|ok|좋아요|네",
    "Das ist z. B. gut, d. h. im 19. Jahrhundert. Vgl. Nr. 5": (
        "das ist z b gut d h im 19 jahrhundert|vgl nr 5"
    ),
    "I am 25. See pp. 3, Eq. (2) etc. too. No. It ends, etc. Next": (
        "i am 25|see pp 3 eq 2 etc too|no|it ends etc|next"
    ),
    "É. Zola et А. С. Пушкин.Потом": "é zola et а с пушкин|потом",
    "Über-\r\n  setzung soft\u00ad\nware Anglo-\nSaxon 1-\n2 so --\nno": (
        "übersetzung software anglo saxon 1 2 so no"
    ),
    "İSTANBUL İstanbul IĞDIR Iris": "istanbul istanbul ığdır iris",
    "C++11, g++, F#, é C#. A+++ item#3 a+b": "c++ 11 g++ f# é c#|a item 3 a b",
    "": "",
    " ... ": "",
}


def shown(sentences):
    return "|".join(map(" ".join, sentences))


@pytest.mark.parametrize("text", CASES)
def test_sentences_and_tokens(text):
    assert shown(Tokenizer().split(text)) == CASES[text]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        (
            "pdf_hyphenated_line_breaks.txt",
            {"paragraphs": True},
            "the new instrument has powerful filters",
        ),
        ("turkish_dotted_i.txt", {}, "iyi iyi ışık ışık"),
        ("cpp_csharp.txt", {}, "c++ and c# and c"),
        (
            "tweets_with_links.csv",
            {},
            "rt shop_0 the battery died in a day|does not work at all|phonelife more",
        ),
    ],
)
def test_the_first_document_of_a_file(name, options, expected):
    assert shown(Tokenizer().split(read(name, **options)[0][0].text)) == expected


def test_german_and_scholarly_sentences():
    documents, _ = read("german_and_scholarly_sentences.txt")
    assert [len(Tokenizer().split(document.text)) for document in documents] == [1, 2, 1]


def test_stop_words_from_the_english_list_files_and_words(write):
    def kept(stop_words):
        return shown(DataSettings(stop_words=stop_words).tokenizer.split("The phone und der Akku"))

    german = FILES / "stop_words_de.txt"
    assert kept(["english", "phone"]) == "und der akku"
    assert kept(german) == kept(str(german)) == "the phone akku"
    assert kept([str(german), "english"]) == "phone akku"
    assert kept(write("a.txt", "\ufeff# phone\r\nUND, der | akku\r\n")) == "the phone akku"
    gone = DataSettings(stop_words="gone.txt")  # a trained model does without the file
    with pytest.raises(UserError, match=r"data\.stop_words.*no file at gone\.txt"):
        gone.tokenizer  # noqa: B018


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
    *"aBz19 .,'_/!\n’é电池𠮷ำ。👍İ",
    "<br>",
    "<b>",
    "&amp;",
    "&#65;",
    "Mr.",
    "\u0301",
    "\u00ad",
    " a ",
    *("-\n", "++", "#", ".com", "http://", "@", "www.", SENTENCE_END),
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
        st.sampled_from([1, 2, 3, 3]),
    ),
)
def test_the_fast_path_equals_the_one_with_spans(text, tokenizer):
    spans = tokenizer.spans(text)
    assert tokenizer.outlines(text) == [[tokens[0], tokens[-1]] for tokens in spans]
    assert tokenizer.places(text) == [token[1:] for tokens in spans for token in tokens]
    assert tokenizer.split(text) == [[token.word for token in tokens] for tokens in spans]
    longest = tokenizer.max_tokens if text.endswith(SENTENCE_END) else tokenizer.max_sentence_tokens
    assert all(0 < len(tokens) <= longest for tokens in spans)
    assert LINK_HINT.search(text) or not LINK.search(text)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_offsets_run_forward_and_hold_each_token_as_it_was_written(text):
    def letters(written):
        return [c for tokens in Tokenizer().split(written) for c in "".join(tokens) if c.isalnum()]

    end = 0
    for token in (token for tokens in Tokenizer().spans(text) for token in tokens):
        assert end <= token.start <= (end := token.end) <= len(text)
        if token.word != "<unk>":  # a listed sentence with no word
            assert token.start < token.end
            assert letters(text[token.start : token.end]) == letters(token.word)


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
