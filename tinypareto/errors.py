"""The errors that reach a user as a message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

KeyPath = tuple[str | int, ...]


class UserError(Exception):
    """The input is at fault. The message gives the value, the rule and the fix.

    `key` is the setting to blame, such as `("data", "group")`; the message then gains its file and line.
    """

    def __init__(self, message: str, key: KeyPath = ()) -> None:
        super().__init__(message)
        self.key = key


class SearchError(Exception):
    """The input was sound, but the search could give no model."""


def suggest(word: object, valid: Iterable[object]) -> str:
    """The sentence that follows an unknown name: the nearest valid one, or else the choices."""
    names = {str(name).lower(): str(name) for name in valid}
    if near := get_close_matches(str(word).lower(), names, n=1):
        return f"Did you mean '{names[near[0]]}'?"
    shown = list(names.values())
    return f"Choose from: {', '.join(shown[:20])}{', ...' if len(shown) > 20 else ''}."
