"""E-mail, without the earlier messages that a reply quotes."""

import email.policy
import re
import textwrap
from email.message import EmailMessage
from pathlib import Path

from convpgds.errors import UserError
from convpgds.io.documents.web import html_text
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
    r"^(?:(?:(?=.*\d:\d\d).+\n(?!.*\d:\d\d)|(?=.*\d)).*[:：] ?\n{1,3})?>.*$", re.MULTILINE
)


def mail_text(path: Path, encoding: str) -> str:
    """The subject, unless a reply repeats it, and the body. Attachments are not opened."""
    check_whole(path, checked_size(path, None))
    try:
        with open_bytes(path) as file:
            message = email.message_from_bytes(file.read(), policy=email.policy.default)
        subject = "" if "In-Reply-To" in message else str(message.get("Subject", ""))
        body = message.get_body(("plain", "html"))
    except UserError:
        raise
    except (AttributeError, LookupError, RecursionError, ValueError) as error:
        raise UserError(f"{path} is damaged or not an e-mail.") from error
    if not message.keys():
        raise UserError(f"{path} is damaged or not an e-mail.")
    if not isinstance(body, EmailMessage):
        raise UserError(f"{path} has no text, or is encrypted.")
    try:
        text = body.get_content() if body.get_content_charset() else _decoded(body, encoding)
    except LookupError as error:
        raise UserError(f"{path} names an encoding that is unknown.") from error
    check_whole(path, len(text), MAX_PARSED_BYTES)
    text = html_text(text, _NOT_WRITTEN) if body.get_content_subtype() == "html" else text
    return f"{subject}\n\n{_latest(text)}".strip()


def _decoded(body: EmailMessage, encoding: str) -> str:
    body.set_param("charset", encoding)
    return body.get_content()


def _latest(text: str) -> str:
    """Answers between quoted lines are kept. The parser finds a history that has no marks."""
    from mailparser_reply import EmailReplyParser

    text = _QUOTE.sub("", "\n".join(text.splitlines())).partition("\n-- \n")[0]  # a signature
    lines = (
        textwrap.fill(line, _LONGEST_LINE, break_on_hyphens=False) for line in text.split("\n")
    )
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines))
    return EmailReplyParser(list(_LANGUAGES)).read(text).replies[0].full_body.rstrip("_\n")
