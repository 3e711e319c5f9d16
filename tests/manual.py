"""What the Markdown pages say: their commands, files, tables and links."""

import re
import shlex
import textwrap
from itertools import groupby

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
_SEPARATORS = {"&&", "||", "|", ";", "&", ">"}


def blocks(text, language):
    return [textwrap.dedent(body) for kind, body in _BLOCK.findall(text) if kind == language]


def prose(text):
    return _BLOCK.sub("", text)


def spans(text):
    """What stands between backticks, outside the blocks."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(text))]


def shell_commands(text):
    """The words of each command in the blocks of shell, with arrays filled in."""
    commands = []
    for block in blocks(text, "sh"):
        for name, words in re.findall(r"^(\w+)=\((.*)\)$", block, re.MULTILINE):
            block = block.replace(f'"${{{name}[@]}}"', words)
        for line in block.replace("\\\n", "").splitlines():
            runs = groupby(shlex.split(line, comments=True), _SEPARATORS.__contains__)
            commands += [list(words) for is_separator, words in runs if not is_separator]
    return commands


def alight_arguments(words):
    """What a command hands to `alight`, in any of the ways to start it; or None."""
    if words[:4] == ["ros2", "launch", "alight", "robot.launch.py"] and words[4:]:
        return ["up", words[4].removeprefix("system:="), *words[5:]]
    if words[:3] == ["ros2", "launch", "alight"] and words[3:]:
        return ["up", words[3].removesuffix(".launch.py"), *words[4:]]
    if "alight_cli" in words[1:]:
        return words[words.index("alight_cli") + 1 :]
    return words[1:] if words[0].rpartition("/")[2] == "alight" else None


def named_files(text):
    """The blocks of YAML whose first line is a comment with a file's name."""
    found = ((re.match(r"# (\S+\.yaml)\n", block), block) for block in blocks(text, "yaml"))
    return {name[1]: block for name, block in found if name}


def table(text, heading):
    """The cells of each row of the first table whose first column has that heading."""
    (rows, *_) = re.findall(
        rf"^\| {re.escape(heading)} \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE
    )
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows.splitlines()]


def links(text):
    text = re.sub(r"`[^`]+`", "", prose(text))
    targets = re.findall(r"\]\(([^)\s]+)\)", text) + re.findall(r'src="([^"]+)"', text)
    return [target for target in targets if "://" not in target]


def anchors(text):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)$", prose(text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}
