"""E-mail, without the earlier messages that a reply quotes."""

import email.policy
import re
import textwrap
from email.message import EmailMessage
from pathlib import Path
from typing import cast

from convpgds.errors import UserError
from convpgds.io.documents.web import browsers_codec, html_text
from convpgds.io.tables.files import checked_size, open_bytes
from convpgds.io.tables.limits import MAX_PARSED_BYTES, check_whole

_LANGUAGES = ("en", "cs", "da", "de", "es", "fr", "it", "ja", "ko", "nl", "pl", "sv", "zh")
_LONGEST_LINE = 300  # the parser of replies takes time that grows with the square of a line
_NOT_WRITTEN = (
    "//head | //script | //style | //blockquote"
    " | //*[contains(@class, 'gmail_attr') or contains(@class, 'moz-cite-prefix')]"
    " | //*[contains(@class, 'gmail_signature') or contains(@class, 'moz-signature')]"
)
# Lines that start with >, and the one that introduces them with a date, perhaps wrapped.
_QUOTE = re.compile(
    r"^(?:(?:(?=.*\d:\d\d).+\n(?!.*\d:\d\d)|(?=.*\d[\d:/.]\d\d)).*[:：] ?\n{1,3})?>.*$",
    re.MULTILINE,
)
_REPLY = re.compile(r"(?:re|aw|sv|antw|回复|答复) ?[:：]", re.IGNORECASE)
_FORWARD = re.compile(r"(?:fwd?|wg|tr|rv|转发) ?[:：]", re.IGNORECASE)
_RULE = re.compile(r"^(?:-{5,} ?\w.*-{5}|_{30,})$", re.MULTILINE)  # above an earlier message
_SOFT_BREAK = re.compile(r"(?<!^--) \n(?=.)", re.MULTILINE)


def mail_text(path: Path, encoding: str) -> str:
    """The subject, unless a reply repeats it, and the body. Attachments are not opened."""
    check_whole(path, checked_size(path, None))
    try:
        with open_bytes(path) as file:
            message = email.message_from_bytes(file.read(), policy=email.policy.default)
        subject = str(message.get("Subject", ""))
        body = message.get_body(("plain", "html"))
    except UserError:
        raise
    except (AttributeError, LookupError, RecursionError, ValueError) as error:
        raise UserError(f"{path} is damaged or not an e-mail.") from error
    if not message.keys():
        raise UserError(f"{path} is damaged or not an e-mail.")
    if not isinstance(body, EmailMessage):
        raise UserError(f"{path} has no text, or is encrypted.")
    text = _decoded(path, body, encoding)
    check_whole(path, len(text), MAX_PARSED_BYTES)
    text = html_text(text, _NOT_WRITTEN) if body.get_content_subtype() == "html" else text
    text = _QUOTE.sub("", text).partition("\n-- \n")[0]  # a signature
    is_reply = "In-Reply-To" in message or _REPLY.match(subject)
    if is_reply or "References" in message or _FORWARD.match(subject) or _RULE.search(text):
        text = _latest(text)
    return (text if is_reply else f"{subject}\n\n{text}").strip()


def _decoded(path: Path, body: EmailMessage, encoding: str) -> str:
    named = body.get_content_charset("").replace("us-ascii", "")  # which is often untrue
    content = cast(bytes, body.get_payload(decode=True))
    try:
        codec = browsers_codec(named) or named or encoding
        text = "\n".join(content.decode(codec, "replace" if named else "strict").splitlines())
    except (LookupError, ValueError) as error:
        remedy = "" if named else " Name the right one with data.encoding."
        raise UserError(f"{path} is not in an encoding that is known.{remedy}") from error
    broken_in_words = str(body.get_param("delsp")).lower() == "yes"
    return _SOFT_BREAK.sub("", text) if broken_in_words else text


def _latest(text: str) -> str:
    """Without a history that has no marks. A first message can look like one, so it is spared."""
    from mailparser_reply import EmailReplyParser

    lines = (
        textwrap.fill(line, _LONGEST_LINE, break_on_hyphens=False) for line in text.split("\n")
    )
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines))
    return EmailReplyParser(list(_LANGUAGES)).read(text).replies[0].full_body.rstrip("_\n")
