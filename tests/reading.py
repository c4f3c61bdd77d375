"""Reading a report back."""

import html
import json
import re


def without_scripts(page):
    return re.sub(r"<script.*?</script>", "", page, flags=re.DOTALL)


def words_of(path):
    text = re.sub(r"<[^>]*>", " ", without_scripts(path.read_text(encoding="utf-8")))
    return " ".join(html.unescape(text).split())


def figures_of(path):
    """Each figure as plotly.js gets it, by title."""
    figure = r'(?:<h3>([^<]*)</h3>\s*)?<div class="plot"></div>\s*<script[^>]*>(.*?)</script>'
    found = re.findall(figure, path.read_text(encoding="utf-8"))
    return {title: json.loads(drawing) for title, drawing in found}
