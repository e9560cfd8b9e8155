"""Evaluates as much of the ClassAd language as Crossjack's constraints use. Anything else is an error."""

import operator
import re

TOKEN = re.compile(r'\s*(=\?=|=!=|[<>=!]=|&&|\|\||"[^"\\]*"|\w+(?:\.\d+)?|\S)')
ERROR = object()  # None is `undefined`.
WORDS = {"true": True, "false": False, "undefined": None}
COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
               ">=": operator.ge, "+": operator.add}  # fmt: skip
LEVELS = [("||",), ("&&",), ("==", "!=", "=?=", "=!="), ("<", "<=", ">", ">="), ("+",)]


def is_number(value):
    return isinstance(value, int | float)


def combined(sign, left, right):
    if sign in ("=?=", "=!="):
        return (type(left) is type(right) and left == right) == (sign == "=?=")
    if sign in ("&&", "||"):
        for side in (left, right):
            if side is ERROR or side is (sign == "||"):
                return side
        return None if None in (left, right) else right
    if ERROR in (left, right) or None in (left, right):
        return ERROR if ERROR in (left, right) else None
    if isinstance(left, str) and isinstance(right, str) and sign != "+":
        return COMPARISONS[sign](left.lower(), right.lower())
    return COMPARISONS[sign](left, right) if is_number(left) and is_number(right) else ERROR


def member(value, values):
    return None if value is None else any(combined("==", value, each) is True for each in values)


def substr(text, start, length):
    return text[start:][:length] if isinstance(text, str) else None if text is None else ERROR


def parsed(text):
    """A function of an ad whose names are in lower case."""
    tokens = TOKEN.findall(text)[::-1]

    def items(end):
        found = []
        while not found or (closing := tokens.pop()) == ",":
            found.append(expression())
        assert closing == end, text
        return found

    def term():
        token = tokens.pop()
        if token in "({":
            inner = items(")" if token == "(" else "}")
            return inner[0] if token == "(" else lambda ad: [each(ad) for each in inner]
        if token[0] == '"' or token[0].isdigit():
            value = token[1:-1] if token[0] == '"' else float(token) if "." in token else int(token)
            return lambda ad: value
        assert token.isidentifier(), text
        if tokens and tokens[-1] == "(":
            tokens.pop()
            function, arguments = {"member": member, "substr": substr}[token], items(")")
            return lambda ad: function(*(each(ad) for each in arguments))
        return lambda ad: WORDS.get(token, ad.get(token.lower()))

    def joined(sign, left, right):
        return lambda ad: combined(sign, left(ad), right(ad))

    def expression(level=0):
        if level == len(LEVELS):
            return term()
        left = expression(level + 1)
        while tokens and tokens[-1] in LEVELS[level]:
            left = joined(tokens.pop(), left, expression(level + 1))
        return left

    whole = expression()
    assert not tokens, text
    return whole
