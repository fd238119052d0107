"""Runs the commands of each page of the manual as they are printed, top to bottom in one shell, and follows its links.

A page starts with a running cluster, `a.txt` and `/input/a.txt`. One that takes something else for granted has a file
of its own name in `docs/` beside this one, which runs instead of `usual`.
"""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import manual
import pytest
from conftest import EXAMPLES, ROOT

HERE = Path(__file__).parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
PROLOGUE = r"""
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
usual() {
  printf 'a\na b\na b c\n' >a.txt
  minidfs start "$@"
  minidfs -mkdir -p /input
  minidfs -put a.txt /input
}
"""
COMMAND = re.compile(r"^ *(\$ |(minidfs|hadoop|hdfs|cargo|docker|curl|eval|export) |scripts/)", re.M)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@each([page for page in PAGES if manual.script(page)])
def test_commands(page, sandbox, request):
    setup = HERE / "docs" / f"{page.name.partition('.')[0]}.sh"
    script = PROLOGUE + (setup.read_text() if setup.exists() else "usual\n") + manual.script(page)
    sandbox.install_binary()
    sandbox.link("java", "javac", "jar")
    if re.search(r"classpath|minidfs ide", script):
        sandbox.install_java_libraries()
    # What a set-up may draw on, since the checkout is out of sight.
    kit = sandbox.env["KIT"] = shutil.copytree(HERE / "docs", sandbox.folder / "kit")
    shutil.copytree(ROOT / "cli/locality/workloads", kit / "workloads")
    shutil.copy(ROOT / "README.md", kit)
    if "$KIT/word-count" in script:
        shutil.copy(EXAMPLES / "word-count", kit)
    if "$KIT/dist" in script:
        shutil.copytree(request.getfixturevalue("release").folder, kit / "dist")
    sandbox.run(script)


@each(PAGES)
def test_no_command_hides_in_another_kind_of_block(page):
    assert [text for language, text in manual.blocks(page) if language in ("", "bash") and COMMAND.search(text)] == []


@each(PAGES)
def test_links(page):
    def is_broken(link):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        return not target.exists() or (anchor and target.suffix == ".md" and anchor not in manual.anchors(target))

    assert [link for link in manual.links(page) if "://" not in link and is_broken(link)] == []


def test_the_readmes_link_every_page_and_give_the_same_commands():
    readmes = [ROOT / "README.md", ROOT / "README.zh-CN.md"]
    pages = {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}
    assert [pages - set(manual.links(readme)) for readme in readmes] == [set(), set()]
    english, chinese = (re.sub(r" *#.*", "", manual.script(readme)) for readme in readmes)
    assert english == chinese
