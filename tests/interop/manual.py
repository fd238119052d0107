"""Reads the manual's pages. Run as a program, it prints the script that the given page amounts to.

| Block | Becomes |
|---|---|
| `sh` | Its lines |
| `console` | Its lines that start with `$ `. The last one must print the first line that is shown under it |
| `python` that starts with `# NAME.py` | That file |
| Any that starts with `# Not tested: WHY` | Nothing |
"""

import re
import shlex
import sys
from pathlib import Path

FENCED = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.S | re.M)
NOT_TESTED = re.compile(r" *# Not tested: \S")


def blocks(page):
    return FENCED.findall(page.read_text())


def prose(page):
    return FENCED.sub("", page.read_text())


def script(page):
    return "".join(_script_of(language, text) for language, text in blocks(page) if not NOT_TESTED.match(text))


def _script_of(language, text):
    if language == "sh":
        return text
    if language == "console":
        *before, last = re.findall(r"^\$ (.*)\n", text, re.M)
        shown = text.rpartition(f"$ {last}\n")[2].partition("\n")[0]
        check = f"grep -F -- {shlex.quote(shown)} <<<$({{ {last}; }} 2>&1 | tee >(cat >&2))"
        return "".join(f"{line}\n" for line in [*before, check])
    if language == "python" and (name := re.match(r"# (\w+\.py)\n", text)):
        return f"printf %s {shlex.quote(text)} >{name[1]}\n"
    return ""


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


if __name__ == "__main__":
    print(script(Path(sys.argv[1])), end="")
