"""A made-up homeware shop: its catalogue, and what its shoppers searched for and clicked.

As in a real shop, shoppers have their own words for things, misspell them, and click on the wrong
product now and then. But the shop is far simpler than a real one, so its figures are flattering.

    python examples/shop.py FOLDER
"""

import csv
import json
import random
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

# For each room: the catalogue's name for a product, what else shoppers call it, and its features.
ROOMS = {
    "living room": [
        ("sofa", "couch", "deep seats, plump cushions, removable covers, room for three"),
        ("armchair", "", "high back, padded arms, one deep seat, swivel base"),
        ("footstool", "ottoman", "padded top, hidden storage, rests tired feet, short legs"),
        ("bookcase", "bookshelf", "five shelves, holds heavy books, wall anchor, open back"),
        ("rug", "carpet", "dense pile, woven edges, non-slip backing, soft underfoot"),
        ("curtains", "drapes", "blackout lining, eyelet heading, fits wide windows, sold in pairs"),
        ("floor lamp", "", "tall stem, dimmable bulb, foot switch, reading light"),
    ],
    "bedroom": [
        ("wardrobe", "closet", "hanging rail, two doors, space for clothes, shoe rack"),
        ("duvet", "comforter", "warm filling, quilted squares, machine washable, for cold nights"),
        ("bedside table", "nightstand", "one drawer, fits beside a bed, cable hole, small top"),
        ("cot", "crib", "for babies, adjustable base, teething rails, fixed sides"),
        ("pillow", "", "supports the neck, washable case, firm filling, for side sleepers"),
        ("mirror", "", "full length, bevelled glass, slim frame, wall fixings"),
    ],
    "kitchen": [
        ("refrigerator", "fridge", "keeps food cold, salad drawer, frost free, quiet compressor"),
        ("frying pan", "skillet", "non-stick coating, long handle, sears evenly, for any hob"),
        ("tap", "faucet", "single lever, swivel spout, mixes hot and cold, fits any sink"),
        ("waste bin", "trash can", "foot pedal, soft-close lid, inner bucket, traps odours"),
        ("kettle", "", "boils fast, limescale filter, cordless jug, water gauge"),
        ("toaster", "", "four slots, crumb tray, browning dial, defrosts bread"),
    ],
    "garden": [
        ("barbecue", "grill", "burns charcoal, cooks outdoors, lid thermometer, ash catcher"),
        ("parasol", "umbrella", "shades a patio table, crank handle, tilting canopy, blocks sun"),
        ("torch", "flashlight", "bright beam, rechargeable battery, waterproof, wrist strap"),
        ("plant pot", "planter", "drainage holes, frost proof, for herbs and flowers, with saucer"),
        ("bench", "", "seats two outdoors, slatted back, weatherproof, folds flat"),
    ],
}
COLOURS = ["black", "white", "grey", "green", "blue", "red"]
SIZES = ["small", "large", "slim", "compact"]
BRANDS = ["Alvero", "Brimley", "Corvane", "Dunmarsh", "Elsby"]
PRODUCTS, SEARCHES = 120, 8000


class Product(NamedTuple):
    sku: str
    brand: str
    size: str
    colour: str
    name: str
    nickname: str
    description: str


def make_product(number: int, chance: random.Random) -> Product:
    room = chance.choice(list(ROOMS))
    name, nickname, features = chance.choice(ROOMS[room])
    brand, size, colour = (chance.choice(words) for words in (BRANDS, SIZES, COLOURS))
    points = "".join(f"<li>{point}</li>" for point in chance.sample(features.split(", "), 3))
    description = f"<p>A {colour} {name} for the {room}.</p><ul>{points}</ul>"
    return Product(f"P{number:04}", brand, size, colour, name, nickname, description)


def search_for(product: Product, chance: random.Random) -> str:
    """What a shopper who wants `product` types."""
    name = product.nickname if product.nickname and chance.random() < 0.4 else product.name
    if len(name) > 5 and chance.random() < 0.03:
        dropped = chance.randrange(1, len(name) - 1)
        name = name[:dropped] + name[dropped + 1 :]
    wishes = (product.brand.lower(), 0.15), (product.size, 0.3), (product.colour, 0.6)
    return " ".join([*(word for word, odds in wishes if chance.random() < odds), name])


def write_shop(folder: Path) -> None:
    """Write catalogue.csv, clicks.csv, and products.ndjson for OpenSearch's bulk API."""
    chance = random.Random(0)
    products = [make_product(number, chance) for number in range(PRODUCTS)]
    clicks: Counter[tuple[str, str]] = Counter()
    for wanted in chance.choices(products, k=SEARCHES):
        clicked = chance.choice(products) if chance.random() < 0.03 else wanted
        clicks[search_for(wanted, chance), clicked.sku] += 1
    titles = {p.sku: f"{p.brand} {p.size} {p.colour} {p.name}" for p in products}
    tables = {
        "catalogue.csv": [
            ("sku", "title", "description"),
            *((p.sku, titles[p.sku], p.description) for p in products),
        ],
        "clicks.csv": [("query", "sku", "clicks"), *((*key, n) for key, n in clicks.most_common())],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        with (folder / name).open("w", newline="") as stream:
            csv.writer(stream, lineterminator="\n").writerows(rows)
    with (folder / "products.ndjson").open("w") as stream:
        for sku, title in titles.items():
            stream.write(f"{json.dumps({'index': {'_id': sku}})}\n{json.dumps({'title': title})}\n")


if __name__ == "__main__":
    write_shop(Path(sys.argv[1]))
