import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]


def code_block(page, language, containing=""):
    """The first such block in a page of the docs, so that tests run what users read."""
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)
    return next(block for block in blocks if containing in block)


def commands(page):
    """The words after `uniondet` in each command of a page's first shell block."""
    lines = code_block(page, "sh").replace("\\\n", "").splitlines()
    return [shlex.split(line)[1:] for line in lines]
