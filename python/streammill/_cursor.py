"""Finds the call whose string argument is being typed, without running any of the user's code."""

import ast
import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      \s+ | \#.*
    | '''(?s:\\.|.)*?''' | \"\"\"(?s:\\.|.)*?\"\"\"
    | (?P<quote>['"]) (?P<typed>(?:\\.|(?!(?P=quote))[^\\\n])*) (?:(?P=quote)|(?P<open>\Z))
    | \w+ | .
    """,
    re.VERBOSE,
)


class Argument(NamedTuple):
    """`call` ends with it. `typed` is as written since its opening `quote`."""

    call: ast.Call
    quote: str
    typed: str


def expression(source: str) -> ast.expr | None:
    try:
        return ast.parse(f"({source}\n)", mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        return None


def argument_at_end(code: str) -> Argument | None:
    # At each depth of brackets, where the chain such as a.b(c).d that is being read began.
    chains = [0]
    previous = ""
    for token in _TOKEN.finditer(code):
        text = token[0]
        if token["open"] is not None:
            if len(chains) == 1 or previous not in ("(", ",", "="):
                return None
            call = expression(f"{code[chains[-2] : token.start()]}'')")
            if not isinstance(call, ast.Call):
                return None
            return Argument(call, token["quote"], token["typed"])
        if text.isspace() or text.startswith("#"):
            continue
        if text in ("(", "[", "{"):
            chains.append(token.end())
        elif text in (")", "]", "}"):
            chains = chains[:-1] or [0]
        elif "." not in (previous, text):
            chains[-1] = token.start()
        previous = text
    return None


def last_assigned(name: str, code: str) -> ast.expr | None:
    """What a line of the cell gives that name, by = or by with."""
    pattern = rf"^[ \t]*(?:{name} *=(?!=)(.*)|with (.*) as {name} *:.*)$"
    found = re.findall(pattern, code, re.MULTILINE)
    return expression("".join(found[-1])) if found else None
