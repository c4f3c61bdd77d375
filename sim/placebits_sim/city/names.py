"""Made-up names for landmarks and shops."""

from itertools import product

from numpy.random import Generator

EPITHETS = (
    "Amber Anchor Beacon Bramble Cedar Clover Comet Copper Falcon Fern Harvest Heron Juniper "
    "Kestrel Lantern Larch Linden Marigold Meadow Meridian Mulberry Orchard Otter Quince Rowan "
    "Saffron Starling Swallow Tamarind Thistle Willow Wren"
)
INSTITUTIONS = (
    "Academy Arcade Baths Chapel College Court Exchange Gallery Guildhall Hall Hotel Library "
    "Market Museum Opera Theatre"
)
TRADES = (
    "Antiques Bakery Barber Bicycles Books Cafe Cheese Chemist Flowers Grocer Hardware Hats "
    "Laundry Maps Music Optician Shoes Tailor Tea Toys"
)
SHOPS = TRADES.upper().split()


def landmark_names(rng: Generator, count: int) -> list[str]:
    """Names that all differ. They are numbered once the pairs of words run out."""
    pairs = [" ".join(words) for words in product(EPITHETS.split(), INSTITUTIONS.split())]
    rng.shuffle(pairs)
    laps = (divmod(index, len(pairs)) for index in range(count))
    return [f"{pairs[index]} {lap + 1}" if lap else pairs[index] for lap, index in laps]
