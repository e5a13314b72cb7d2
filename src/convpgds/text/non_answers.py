"""Answers that decline to answer: "Don't know", "n/a", "no sé"."""

import re
import unicodedata

LONGEST_NON_ANSWER = 12  # tokens

# Spelled as `_folded` spells them. A non-answer has one of these, and otherwise only `_FILLERS`.
_REFUSALS = """
    no, nope, none, nothing, nil, null, na, n a, dk, idk, dunno, rf, refuse to answer, unsure,
    undecided, not sure, not really, not applicable, no idea, no clue,
    no comment, no comments, no opinion, no answer, no response, no preference, no reason,
    not know, not say, not think, not remember, not recall, not have one, not have any,
    not have a clue, not have an opinion, not have an answer, not apply, not answer, not to say,
    not thought, never thought, not have a second, not have another, no thought,
    no thoughts, no issue, no issues,
    no se, no lo se, no sabe, no sabria, no contesta, no responde, no aplica, ns nc, ni idea, nada,
    ninguno, ninguna, sin comentarios, sin comentario, sin opinion, no tengo idea,
    non, rien, aucun, aucune, ras, nsp, sais pas, sait pas, aucune idee, sans avis, sans opinion,
    pas de commentaire, aucun commentaire, rien a dire, rien a signaler, rien a ajouter,
    nein, nichts, keine, k a, weiss nicht, weiss ich nicht, weiss es nicht, keine ahnung,
    keine angabe, keine angaben, kein kommentar, keine meinung,
    nao, nao sei, nao sabe, nenhum, nenhuma, sem comentarios, nada a declarar,
    niente, nulla, nessuno, nessuna, non so, non lo so, non saprei, nessun commento,
    nee, niets, niks, geen, nvt, n v t, geen idee, geen mening, weet niet, weet ik niet,
    nie, nic, brak, nie wiem, brak zdania, vet inte, vet ikke, ved ikke, en tieda, bilmiyorum, yok,
    нет, ничего, не знаю, без комментариев, затрудняюсь ответить, لا اعرف, لا شيء, tidak tahu,
    不知道, 不清楚, 没有, 沒有, 无, 無, なし, 特になし, わからない, わかりません, 없음, 모름
"""
_FILLERS = """
    i, im, am, he, she, r, it, do, does, did, can, could, would, id, rather, prefer, have, has, got,
    really, just, honestly, sorry, thanks, thank you, well, um, uh, hmm, else, more, other, further,
    at all, at this time, at the moment, right now, for now, in particular, comes to mind, of any,
    of one, of anything, to add, to say, to answer, to report, what to say,
    what to put, what to write, how to answer, that, this, one, any, anything, another, of it,
    of another, about it, about that, guess, so, still, there is, theres, respondent, said, says,
    off the top of my head,
    yo, mas, gracias, je, ne, merci, ich, danke, eu, ik, я, 我
"""


def is_non_answer(text: str) -> bool:
    """Whether the whole text only says that there is nothing to say.

    >>> is_non_answer("I really don't know // no"), is_non_answer("no jobs")
    (True, False)
    """
    rest, refusals = _REFUSAL.subn(" ", _folded(text))
    return refusals > 0 and not _FILLER.sub("", " ".join(rest.split())).strip()


def _folded(text: str) -> str:
    """Words in lower case and without accents, and `don't really` or `donot` as `do not`."""
    plain = re.sub(r"['’`\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    plain = re.sub(r"\b(do|does|did|has|have|can|could|would)(?:nt|not|t)\b", r"\1 not", plain)
    plain = re.sub(r"\bnot (?:really|even) (?=know|sure|have|th[io])", "not ", plain)
    return " ".join(re.findall(r"\w+", unicodedata.normalize("NFC", plain)))


def _any_of(listed: str) -> re.Pattern[str]:
    phrases = sorted(map(_folded, listed.split(",")), key=len, reverse=True)
    return re.compile(rf"\b(?:{'|'.join(phrases)})\b")


_REFUSAL, _FILLER = _any_of(_REFUSALS), _any_of(_FILLERS)
