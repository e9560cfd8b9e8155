"""The commands of docs/admins/install.md, for the tests that follow it word for word."""

import re
import textwrap

from support import REPOSITORY


def steps_in(page):
    found = re.findall(r"(?m)^### \d\. (.*)\n\n((?:    .*\n)+)", page)
    return {title: textwrap.dedent(lines) for title, lines in found}


PAGE = (REPOSITORY / "docs/admins/install.md").read_text()
STEPS = steps_in(PAGE)


def quoted(start, page=PAGE):
    """The words between backquotes that begin with `start`."""
    return re.search(f"`({re.escape(start)}.*?)`", page)[1]
