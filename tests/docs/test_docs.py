"""Runs the manual: each page from top to bottom, in a folder that holds the example.

- `sh`: each `qrewrite` command must succeed. Other lines are not run.
- `console`: the lines under a `$ qrewrite` command must appear in its output, in order. Numbers and
  spacing may differ, and `...` stands for anything. With `error:` or `FAIL`, the status must be 1.
- `python` is executed, in one namespace for the page.
- `yaml` must parse. A first line such as `# mine.yaml` saves it, and rules then must load.
- `<!-- not run: REASON -->` on the line before a block skips it.
"""

import re
import shlex
import shutil
from pathlib import Path
from textwrap import dedent

import pytest
import yaml

from qrewrite.rewrite.checking.loading import load_program
from support.command import ROOT, furnish, qrewrite

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^( *<!-- not run: .+ -->\n)? *```(\w*)\n((?s:.*?))^ *```$", re.MULTILINE)
COMMAND = re.compile(r"(?:\.venv/bin/)?qrewrite (.*)")
NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
@pytest.mark.whole
def test_the_page_does_what_it_shows(page, tmp_path, monkeypatch):
    furnish(tmp_path)
    for folder in ("examples", "ops", "rules"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for skipped, language, indented in BLOCK.findall(page.read_text()):
        text = dedent(indented)
        if skipped:
            continue
        if language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "yaml":
            save(text)
        elif language in ("sh", "console"):
            prompt = r"^\$ " if language == "console" else "\n"
            for part in re.split(prompt, text.replace("\\\n", ""), flags=re.MULTILINE):
                run(*part.split("\n"))


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text()))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def save(text):
    yaml.compose(text)
    if named := re.match(r"# (\S+\.ya?ml)\n", text):
        path = Path(named[1])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if re.search(r"^extends:", text, re.MULTILINE):
            load_program(path)


def run(line, *shown):
    if not (command := COMMAND.match(line)):
        return
    result = qrewrite(*shlex.split(command[1], comments=True))
    printed = f"$ {line}\n{result.err}{result.out}"
    assert result.status == any("error:" in each or "FAIL" in each for each in shown), printed
    lines = iter(f"{result.err}{result.out}".splitlines())
    for expected in shown:
        if expected.strip() not in ("", "..."):
            pattern = ".*".join(re.escape(loosely(part)) for part in expected.split("..."))
            found = any(re.fullmatch(pattern, loosely(each)) for each in lines)
            assert found, f"{expected!r} is not in:\n{printed}"


def loosely(text):
    return "".join(re.sub(NUMBER, "0", text).split())
