import re
from html import unescape

from fsopt.tasks import load_task


def outline_of(manifest, tables):
    return load_task(manifest.task).load_outline(manifest, tables)


def words_in(page):
    """What a reader sees of a page."""
    return " ".join(unescape(re.sub("<.*?>", "", page)).split())
