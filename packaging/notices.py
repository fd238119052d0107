"""Gathers the licences and notices of what a release carries: Rust crates in the binary, and Hadoop's jars."""

import json
import re
import subprocess
import tomllib
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LICENCES = ROOT / "packaging/licences"
LEGAL_FILE = re.compile(r"(?i)(licen[cs]e|notice|copying|copyright)(?!.*\.(class|rs|py|sh|yml)$)")


def of_crates() -> str:
    def cargo(*args: str) -> str:
        return subprocess.check_output(["cargo", *args, "--locked", "--quiet"], cwd=ROOT, text=True)

    tree = cargo("tree", "--package=minidfs", "--edges=normal,no-proc-macro", "--prefix=none", "--format={p}")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    texts = []
    for crate in json.loads(cargo("metadata", "--format-version=1", "--filter-platform=host-tuple"))["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            name, folder = f"{crate['name']} {crate['version']}", Path(crate["manifest_path"]).parent
            # One folder down is where a crate keeps a C library's.
            files = sorted(it for it in [*folder.glob("*"), *folder.glob("*/*")] if LEGAL_FILE.match(it.name))
            found = [file.read_text(errors="replace") for file in files if file.is_file()]
            stated = f"Under {crate['license']}, by {', '.join(crate['authors']) or 'its authors'}."
            texts += [(name, text) for text in found or [stated]]
    return _page("The minidfs binary contains Rust's standard library (MIT or Apache-2.0) and these crates.", texts)


def of_jars(jars: Iterable[Path]) -> str:
    heading = (
        "The jars in share/minidfs/java are Apache Hadoop's client and the libraries that it needs, unchanged.\n"
        "The source of each is published beside it in Maven Central, under the classifier `sources`."
    )
    return _page(heading, [(jar.name, text) for jar in jars for text in _texts_of(jar)])


def _texts_of(jar: Path) -> Iterator[str]:
    stated = tomllib.loads((LICENCES / "jars.toml").read_text()).get(re.split(r"-\d", jar.name)[0], {})
    for licence, holder in stated.items():
        yield f"Copyright {holder}. Under {licence}."
        yield (ROOT / "LICENSE" if licence == "Apache-2.0" else LICENCES / f"{licence}.txt").read_text()
    with zipfile.ZipFile(jar) as packed:
        files = [it for it in packed.infolist() if not it.is_dir() and LEGAL_FILE.search(Path(it.filename).name)]
        if not files and not stated:
            raise SystemExit(f"{jar.name} carries no licence; add it to packaging/licences/jars.toml")
        yield from (packed.read(file).decode(errors="replace") for file in files)


def _page(heading: str, texts: list[tuple[str, str]]) -> str:
    """Each text once, under the names of all that it applies to."""
    names_by_text = defaultdict(list)
    for name, text in texts:
        names_by_text[text.replace("\r\n", "\n").strip("\n")].append(name)
    rule = "=" * 79
    parts = ["\n".join([rule, *dict.fromkeys(names), rule, "", text]) for text, names in names_by_text.items()]
    return "\n\n".join([heading, *parts]) + "\n"
