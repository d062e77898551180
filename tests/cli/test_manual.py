"""Holds --help, docs/commands.md and every page's examples to the program's real options.

tests/config/manual_test.cc does the same for the table of keys.
"""

import re
import shlex
import subprocess
import tomllib
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import cache

import pytest

import manual
from conftest import BINARY

EVERYWHERE = {"-h", "--help"}
FLAG = r"(?<![\w-])--?[a-z][a-z-]*"


@cache
def printed(line):
    return subprocess.check_output([BINARY, *shlex.split(line)], encoding="utf-8")


def listed(command, heading):
    """The lines under a heading of a command's help."""
    found = re.search(rf"^{heading}:\n((?:  .*\n)+)", printed(f"{command} --help"), re.MULTILINE)
    return [line.strip() for line in found[1].splitlines()] if found else []


def subcommands(command):
    return [line.split()[0] for line in listed(command, "Commands")]


def tree(command=""):
    yield command
    for name in subcommands(command):
        yield from tree(f"{command} {name}".strip())


def commands():
    """Those that can be run."""
    return [command for command in tree() if not subcommands(command)]


def flags(command):
    """By name: what the help calls its value, and what it says of it."""
    found = {}
    for line in listed(command, "Options"):
        names, value, says = re.fullmatch(r"(\S+)(?: ([A-Z:=]+)(?= ))? +(.*)", line).groups("")
        found |= dict.fromkeys(set(names.split(",")) - EVERYWHERE, (value, says))
    return found


def is_key(name):
    starts = printed("--complete run --set ''").split()
    return any(fnmatchcase(name, re.sub(r"\.$", ".*", start).rstrip("=")) for start in starts)


def documented_flags():
    """By command, each flag as (name, value, default). A shared one's default is None."""
    page = manual.read("docs/commands.md")
    shared, *sections = re.split(r"^## ", page, flags=re.MULTILINE)[1:]
    found = defaultdict(list)

    def add(command, cell, default):
        found[command] += [(*span.partition(" ")[::2], default) for span in manual.spans(cell)]

    for section in sections:
        command = section.partition("\n")[0]
        add(command, "", None)
        for cell, default, _ in manual.rows(section, "flag"):
            add(command, cell, default)
    for cell, takers, _ in manual.rows(shared, "flag"):
        named = set(manual.spans(takers))
        for command in set(found) - named if takers.startswith("all but") else named:
            add(command, cell, None)
    return found


def test_the_manual_has_each_flag_of_each_command_once():
    in_manual = {name: sorted(f[0] for f in found) for name, found in documented_flags().items()}
    assert in_manual == {command: sorted(flags(command)) for command in commands()}


def test_the_manual_and_the_help_agree_on_values_and_defaults():
    for command, documented in documented_flags().items():
        for name, value, default in documented:
            real_value, says = flags(command)[name]
            assert value == real_value or name == "-c", (command, name)
            if default is None:
                continue
            if stated := re.search(r"\((?:default (\S+)|(required))\)$", says):
                assert default.strip("`") == (stated[1] or stated[2]), (command, name)
            else:  # The help leaves out only a default of 0, or of none.
                assert not re.match(r"[1-9]|0\.|required", default), (command, name)


def test_each_flag_in_the_help_is_accepted_and_completed(tiermix):
    def given(name, value, says):
        choices = re.search(r": (\w+)(, \w+)+( \(|$)", says)
        return f"{name} {choices[1] if choices else '1' if value else ''}"

    for command in commands():
        every = " ".join(given(name, *flag) for name, flag in flags(command).items())
        positionals = " ".join("1" for _ in listed(command, "Positionals"))
        # It names the first word that it does not take, and then runs nothing.
        error = tiermix(f"{command} {positionals} {every} --unheard-of", status=2).stderr
        assert 'does not take "--unheard-of"' in error
        completed = set(printed(f"--complete {command} -").split())
        assert completed - EVERYWHERE == set(flags(command))


def texts():
    """Everything that shows a user what to type, by its name."""
    files = [*manual.PAGES, *manual.ROOT.glob("config/*.*ml"), *manual.ROOT.glob("packaging/*.*")]
    found = {path.name: path.read_text(encoding="utf-8") for path in files}
    return found | {f"{command} --help": printed(f"{command} --help") for command in tree()}


def examples(name, text):
    """What follows each `tiermix` that is typed as a command."""
    typed = manual.spans(text)
    for language, block in manual.blocks(text):
        if language == "sh":
            typed += block.replace("\\\n", " ").splitlines()
        elif language == "console":
            typed += [command for command, _ in manual.session(block)]
    if not name.endswith(".md"):
        typed += re.findall(r"(?:  |^ExecStart=)(tiermix .*)", text, re.MULTILINE)
    for line in typed:
        for command in re.split(r"[|;&]", line.partition(" #")[0]):
            if found := re.match(r"\s*(?:\w+=\S+ |sudo .* -C \S+ |\S*/)*tiermix (.+)", command):
                yield found[1]


def faults_in(example):
    command, words = "", example.split()
    while words and subcommands(command) and not re.match(r"-|COMMAND", words[0]):
        if words[0] not in subcommands(command):
            return [words[0]]
        command = f"{command} {words.pop(0)}".strip()
    rest = " ".join(words)
    unknown = set(re.findall(FLAG, rest)) - set(flags(command)) - EVERYWHERE
    keys = re.findall(r"[ '\"]([a-z][\w.]*)=", rest.partition("--set")[2])
    return [*unknown, *(key for key in keys if not is_key(key))]


def test_examples_use_real_commands_flags_and_keys():
    found = [(name, line) for name, text in texts().items() for line in examples(name, text)]
    assert {name for name, _ in found} >= {"README.md", "tutorial.md", "gen --help", "tiermix.toml"}
    assert [(name, line, faults_in(line)) for name, line in found if faults_in(line)] == []


def keys_in(table, prefix=""):
    for name, value in table.items():
        if isinstance(value, dict):
            yield from keys_in(value, f"{prefix}{name}.")
        else:
            yield prefix + name


def test_toml_examples_have_real_keys_even_where_commented_out():
    example = re.sub(r"^# (\S+ = )", r"\1", manual.read("config/tiermix.toml"), flags=re.MULTILINE)
    shown = [
        text for page in texts().values() for kind, text in manual.blocks(page) if kind == "toml"
    ]
    keys = {key for text in (example, *shown) for key in keys_in(tomllib.loads(text))}
    assert {"http.token", "trades.where.status"} <= keys
    assert [key for key in keys if not is_key(key)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", manual.prose(page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_a_page_is_in_the_readme_and_its_links_lead_somewhere(page):
    if page.parent != manual.ROOT:
        assert f"](docs/{page.name}) |" in manual.read("README.md")
    text = manual.prose(page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
