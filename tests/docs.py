import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def code_block(page, language):
    """The first block of that language in a page of the docs, so that tests run what users read."""
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)[1]
