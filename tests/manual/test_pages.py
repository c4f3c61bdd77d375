"""What the manual names exists: pages, headings, files, commands, options and functions."""

import ast
import re

import pytest
from typer.main import get_command

import placebits
from placebits.cli.main import app
from tests.manual.pages import PAGES, ROOT, arguments_of, blocks, command_lines, prose

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
SOURCE_FOLDERS = "benchmarks|cloud|core|deploy|edge|placebits|proto|scenarios|sim|tests|.ci"
DASK_OPTIONS = {"--nthreads", "--memory-limit"}
A_PAGE_IN_WORDS = 600


def commands_of(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_of(command, (*words, name))
        else:
            options = {spelling for option in command.params for spelling in option.opts}
            yield (*words, name), options | {"--help"}


COMMANDS = dict(commands_of(get_command(app)))


def spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\(([^)]+)\)", prose(page))
    for file, _, anchor in (target.partition("#") for target in targets if "://" not in target):
        yield (page.parent / file).resolve() if file else page, anchor


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file)


def test_the_readme_links_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links(ROOT / "README.md")}


@each_page
def test_files_and_make_targets_exist(page):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    shell = [block for language, block in blocks(page) if language == "sh"]
    for text in spans(page) + shell:
        assert set(re.findall(r"^make ([\w-]+)", text, re.MULTILINE)) <= set(targets)
        for path in re.findall(rf"(?<!\S)(?:{SOURCE_FOLDERS})/[\w./*-]+", text):
            assert any(ROOT.glob(path.rstrip("/"))), path


@each_page
def test_commands_take_the_options_shown(page):
    shell = [block for language, block in blocks(page) if language in ("sh", "")]
    lines = [line for block in shell for line in command_lines(block)]
    for line in lines + spans(page):
        words = arguments_of(line)
        if not words or words[0].startswith("-") or words == ["serve"]:
            continue
        options = COMMANDS.get(tuple(words[:1])) or COMMANDS.get(tuple(words[:2]))
        assert options, line
        assert set(OPTION.findall(line)) <= options, line


@each_page
def test_options_named_alone_belong_to_some_command(page):
    known = DASK_OPTIONS.union(*COMMANDS.values())
    for script in ROOT.glob("benchmarks/*.py"):
        known |= set(OPTION.findall(script.read_text(encoding="utf-8")))
    firsts = {words[0] for words in COMMANDS}
    ours = [span for span in spans(page) if span.startswith("--") or span.split()[0] in firsts]
    assert set(OPTION.findall(" ".join(ours))) <= known


def test_every_command_and_option_is_in_the_manual():
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [words for words in COMMANDS if f"placebits {' '.join(words)}" not in manual] == []
    options = {option for options in COMMANDS.values() for option in options if "--" in option}
    assert options - {"--help", *OPTION.findall(manual)} == set()


@each_page
def test_python_examples_parse_and_name_what_is_exported(page):
    examples = [block for language, block in blocks(page) if language == "python"]
    for example in examples:
        ast.parse(example)
    named = re.findall(r"\bplacebits\.(\w+)\(", "\n".join(examples + spans(page)))
    assert set(named) <= set(placebits.__all__)


def test_the_architecture_fits_one_page():
    words = re.findall(r"\S*\w\S*", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    assert len(words) <= A_PAGE_IN_WORDS
