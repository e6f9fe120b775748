"""The database with which an episode starts."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

from harness_workers.shop.store import SLOTS, Store

# name | category | vegan | drawing | colour | usual price in cents | description
_MENU = """
Flat White|Drinks|0|cup|#b9805a|390|Two ristretto shots under thin, silky milk.
Caffe Latte|Drinks|0|cup|#d2a679|410|Mild and long, from our house blend.
Hot Chocolate|Drinks|0|cup|#6b3f2e|430|Melted dark chocolate and a pinch of sea salt.
Matcha Latte|Drinks|0|cup|#8fb16a|460|Stone-ground green tea, whisked to order.
Cold Brew|Drinks|1|glass|#5a3825|420|Steeped overnight and poured over ice.
Hibiscus Tea|Drinks|1|glass|#c2415d|340|Tart, ruby red and served cold with mint.
Butter Croissant|Pastries|0|croissant|#e5a64b|320|Twenty-seven layers, baked before dawn.
Almond Croissant|Pastries|0|croissant|#c98644|390|Baked twice, with a frangipane heart.
Morning Bun|Pastries|0|bun|#d99552|360|A soft coil with cardamom and orange zest.
Cinnamon Swirl|Pastries|1|bun|#b06a3b|350|Sticky brown sugar in every turn.
Country Sourdough|Bread|1|loaf|#c78b4a|720|A dark crust and an open crumb.
Seeded Rye|Bread|1|loaf|#8a5a3c|680|Dense and moist, with sunflower and flax.
Walnut Loaf|Bread|1|loaf|#a9714b|760|Whole wheat with toasted walnuts.
Tomato Soup|Lunch|1|bowl|#d9553b|850|Slow-roasted tomatoes and basil oil.
Lentil Bowl|Lunch|1|bowl|#b58a3c|850|Green lentils, roast squash and tahini.
Garden Salad|Lunch|1|bowl|#6fa653|850|Leaves, radish and a mustard dressing.
Leek Chowder|Lunch|0|bowl|#e3cf94|640|Leeks, potato and cream, with a slice of rye.
"""
_ADDRESSES = [
    ("Home", "14 Alder Lane", "Fernbrook", "40112"),
    ("Work", "220 Foundry Street", "Fernbrook", "40108"),
    ("Studio", "7 Kiln Yard", "Oakhaven", "40231"),
]


def make_database(path: Path, seed: int) -> None:
    rng = random.Random(str(seed))
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
        connection.executescript(f"BEGIN; {schema}")
        _add_products(connection, rng)
        _add_customer(connection, rng)
        connection.commit()


def _add_products(connection: sqlite3.Connection, rng: random.Random) -> None:
    lines = _MENU.strip().splitlines()
    # All different, so that "the cheapest" has one answer.
    markups = rng.sample(range(-45, 50, 5), len(lines))
    for line, markup in zip(lines, markups, strict=True):
        name, category, vegan, drawing, colour, price, description = line.split("|")
        slug = name.lower().replace(" ", "-")
        facts = (name, category, description, int(vegan), drawing, colour, int(price) + markup)
        connection.execute(
            "INSERT INTO products VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (slug, *facts, rng.randrange(1000)),
        )


def _add_customer(connection: sqlite3.Connection, rng: random.Random) -> None:
    run, store = connection.execute, Store(connection)
    run("INSERT INTO customers VALUES (1, 'Demo Customer', 'demo@example.com', '555-0100')")
    for address in rng.sample(_ADDRESSES, len(_ADDRESSES)):
        run("INSERT INTO addresses (label, street, city, postcode) VALUES (?, ?, ?, ?)", address)
    run("INSERT INTO favourites VALUES ('seeded-rye')")
    run("INSERT INTO sqlite_sequence VALUES ('orders', ?)", [rng.randrange(1000, 9000)])
    undelivered = rng.sample(["country-sourdough", "lentil-bowl", "cinnamon-swirl"], 3)
    for product in ["country-sourdough", rng.choice(["walnut-loaf", "morning-bun"])]:
        store.add_to_cart(product, None, None, 2)
        store.place_order(rng.randint(1, 3), rng.choice(SLOTS), "")
    run("UPDATE orders SET status = 'delivered'")
    for product in undelivered:
        store.add_to_cart(product, None, None, 1)
        store.place_order(rng.randint(1, 3), rng.choice(SLOTS), "")
    store.add_to_cart("butter-croissant", None, None, 1)
    store.add_to_cart("flat-white", "medium", "whole", 1)
