"""The photos in a study's report, laid out as SVG so that their labels stay sharp."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import cycle
from typing import NamedTuple

import numpy as np

from placebits_core.arrays import Bytes, Floats
from placebits_core.coding.patterns import Patterns
from placebits_core.inputs.listing import PhotoRecord
from placebits_core.vision.photos import decode_photo, encode_jpeg, read_photo
from placebits_core.vision.vocabulary import Words
from placebits_sim.report import words
from placebits_sim.report.page import Image
from placebits_sim.study.alterations import HARDSHIPS
from placebits_sim.study.examples import SHOWN, Example

TILE_PX, GAP_PX, LABEL_PX = 96, 6, 92
PAGE_PX, HALF_PAGE_PX = 1120, 720
QUALITY = 72
MARKS = {True: ("#1a9a77", "✓"), False: ("#c8443c", "✗")}
RINGS = ("#ff3b30", "#ffd60a", "#30e85a", "#2ee6ff", "#ff5cf0", "#ff9500", "#5c8dff", "#b6ff3b")


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def __str__(self) -> str:
        return " ".join(f'{name}="{value:.0f}"' for name, value in self._asdict().items())


def rankings(example: Example) -> Image:
    step = TILE_PX + GAP_PX
    height, left = len(example.rankings) * step - GAP_PX, 2 * step + LABEL_PX
    query = _pixels(example.query)
    (box,) = _side_by_side([query], Box(0, 18, 2 * step - 10, height - 18))
    parts = [_photo(query, box), _text(box.x, 12, "Query")]
    for row, (codec, ranking) in enumerate(example.rankings.items()):
        middle = row * step + TILE_PX / 2
        parts += [_text(2 * step, middle - 2, codec, 'font-weight="600"')]
        parts += [_text(2 * step, middle + 16, f"{ranking.bits:,} bits", 'opacity="0.7"')]
        for rank, (photo, right) in enumerate(zip(ranking.photos, ranking.right, strict=True)):
            box = Box(left + rank * step, row * step, TILE_PX, TILE_PX)
            parts += [_photo(_pixels(photo), box), *_marked(box, right)]
    return _drawing(_title(example.query), left + SHOWN * step - GAP_PX, height, parts)


def sent_features(example: Example) -> Image:
    colours, ranking = dict(zip(example.sent.tolist(), cycle(RINGS))), example.rankings["boost"]
    photos = list(map(_pixels, [example.query, *ranking.photos[:1]]))
    boxes, query = _side_by_side(photos, Box(0, 0, HALF_PAGE_PX, 520)), example.words
    sure = Words(query.ids[: query.sure], query.places[: query.sure])  # the rest are never sent
    parts = [*map(_photo, photos, boxes), *_dots(query, boxes[0]), *_rings(sure, boxes[0], colours)]
    caption = f"{words.counted(len(colours), 'word')} in {ranking.bits} bits, "
    caption += f"from {words.counted(len(query.ids), 'feature')}."
    if example.match_words:
        parts += _rings(example.match_words, boxes[1], colours)
        parts += _marked(boxes[1], ranking.right[0])
        caption += f" Ranked first: {_title(ranking.photos[0])}."
    return _drawing(_title(example.query), HALF_PAGE_PX, boxes[0].height, parts, caption)


def found_patterns(example: Example, patterns: Patterns) -> Image:
    shown = [example.query, *example.rankings["boost"].photos[:1]]
    photos = list(map(_pixels, shown))
    boxes = _side_by_side(photos, Box(0, 0, HALF_PAGE_PX, 520))
    parts = [*map(_photo, photos, boxes)]
    for found, box in zip(filter(None, [example.words, example.match_words]), boxes, strict=True):
        parts += _links(found, box, patterns)
    caption = f"Beside it: {_title(shown[-1])}." if shown[1:] else ""
    return _drawing(_title(example.query), HALF_PAGE_PX, boxes[0].height, parts, caption)


def hardships(examples: Sequence[Example]) -> Image:
    """On the brightest of the queries, since night shows best on a photo taken by day."""
    pixels = max((_pixels(example.query) for example in examples), key=np.mean)
    rng, shown = np.random.default_rng(0), {"As taken": pixels}
    shown |= {f"Synthetic {name}": hardship(pixels, rng) for name, hardship in HARDSHIPS.items()}
    boxes = _side_by_side(list(shown.values()), Box(0, 20, PAGE_PX, 380))
    parts = [*map(_photo, shown.values(), boxes)]
    parts += [_text(box.x, 13, label) for label, box in zip(shown, boxes, strict=True)]
    return _drawing("What was done to the queries", PAGE_PX, 20 + boxes[0].height, parts, wide=True)


def _title(photo: PhotoRecord) -> str:
    return photo.landmark or photo.name


def _pixels(photo: PhotoRecord) -> Bytes:
    return decode_photo(read_photo(photo.path))


def _side_by_side(photos: Sequence[Bytes], room: Box) -> list[Box]:
    """At one height, the greatest that fits, and centred."""
    shapes = np.array([pixels.shape[1] / pixels.shape[0] for pixels in photos])
    gaps = GAP_PX * (len(photos) - 1)
    height = min((room.width - gaps) / shapes.sum(), room.height)
    widths = height * shapes
    starts = np.cumulative_sum(widths + GAP_PX, include_initial=True)[:-1]
    starts += room.x + (room.width - gaps - widths.sum()) / 2
    return [Box(x, room.y, width, height) for x, width in zip(starts, widths, strict=True)]


def _photo(pixels: Bytes, box: Box) -> str:
    """Cropped to fill the box, with pixels to spare for a sharp screen."""
    jpeg = encode_jpeg(pixels, QUALITY, round(1.6 * max(box.width, box.height)))
    url = Image("", jpeg, "image/jpeg").url
    return f'<image {box} preserveAspectRatio="xMidYMid slice" href="{url}"/>'


def _marked(box: Box, right: bool) -> list[str]:
    colour, mark = MARKS[right]
    frame = Box(box.x + 1, box.y + 1, box.width - 2, box.height - 2)
    return [
        f'<rect {frame} fill="none" stroke="{colour}" stroke-width="3"/>',
        f'<rect {Box(box.x, box.y, 20, 20)} fill="{colour}"/>',
        _text(box.x + 10, box.y + 15, mark, 'fill="white" text-anchor="middle"'),
    ]


def _places(found: Words, box: Box) -> Floats:
    places: Floats = found.places * max(box.width, box.height) + np.array([box.x, box.y])
    return places


def _dots(found: Words, box: Box) -> Iterator[str]:
    for x, y in _places(found, box):
        yield f'<circle cx="{x:.0f}" cy="{y:.0f}" r="1.2" fill="white" opacity="0.75"/>'


def _rings(found: Words, box: Box, colours: dict[int, str]) -> Iterator[str]:
    for word, (x, y) in zip(found.ids.tolist(), _places(found, box), strict=True):
        if word in colours:
            ring = f'<circle cx="{x:.0f}" cy="{y:.0f}" r="9" fill="none"'
            yield f'{ring} stroke="black" stroke-width="5" opacity="0.6"/>'
            yield f'{ring} stroke="{colours[word]}" stroke-width="3"/>'


def _links(found: Words, box: Box, patterns: Patterns) -> Iterator[str]:
    places = _places(found, box)
    for pattern, first, second in zip(*patterns.find(found), strict=True):
        if first != second:
            (x1, y1), (x2, y2), colour = places[first], places[second], RINGS[pattern % len(RINGS)]
            line = f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke-linecap="round"'
            yield f'{line} stroke="black" stroke-width="6" opacity="0.6"/>'
            yield f'{line} stroke="{colour}" stroke-width="3.5"/>'


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def _drawing(
    title: str,
    width: float,
    height: float,
    parts: Iterable[str],
    caption: str = "",
    wide: bool = False,
) -> Image:
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height:.0f}" '
        f'font-family="system-ui, sans-serif" font-size="14" fill="#1c2733">{"".join(parts)}</svg>'
    )
    return Image(title, svg.encode(), "image/svg+xml", caption, wide)
