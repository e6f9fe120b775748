"""The shop's rules for prices, the cart and orders."""

import sqlite3
from typing import Any

SIZES = {"small": 0, "medium": 40, "large": 80}  # with what each adds, in cents
MILKS = {"whole": 0, "skim": 0, "oat": 50, "almond": 50, "none": 0}
SLOTS = ("As soon as possible", "8:00 to 9:00", "12:00 to 13:00", "17:00 to 18:00")
DELIVERY_CENTS = 250
MAX_QUANTITY = 20


class Store:
    """The shop's database, with the operations that the site and the seeding share."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        connection.row_factory = sqlite3.Row
        self.run = connection.execute

    def rows(self, query: str, *values: object) -> list[dict[str, Any]]:
        return [dict(row) for row in self.run(query, values)]

    def cart(self) -> list[dict[str, Any]]:
        items = self.rows("SELECT * FROM cart_items JOIN products ON slug = product ORDER BY id")
        for item in items:
            item["price_cents"] += SIZES.get(item["size"], 0) + MILKS.get(item["milk"], 0)
        return items

    def subtotal(self) -> int:
        return sum(item["price_cents"] * item["quantity"] for item in self.cart())

    def add_to_cart(self, product: str, size: str | None, milk: str | None, quantity: int) -> None:
        merged = self.run(
            "UPDATE cart_items SET quantity = min(quantity + ?, ?)"
            " WHERE product = ? AND size IS ? AND milk IS ?",
            (quantity, MAX_QUANTITY, product, size, milk),
        )
        if not merged.rowcount:
            self.run(
                "INSERT INTO cart_items (product, size, milk, quantity) VALUES (?, ?, ?, ?)",
                (product, size, milk, quantity),
            )

    def place_order(self, address: int, slot: str, note: str) -> int | None:
        items = self.cart()
        summary = ", ".join(f"{item['quantity']} × {item['name']}" for item in items)
        order = self.run(
            "INSERT INTO orders (status, summary, address_label, address, slot, note, total_cents)"
            " SELECT 'placed', ?, label, street || ', ' || city || ' ' || postcode, ?, ?, ?"
            " FROM addresses WHERE id = ?",
            (summary, slot, note, self.subtotal() + DELIVERY_CENTS, address),
        ).lastrowid
        for item in items:
            self.run(
                "INSERT INTO order_items (order_id, product, size, milk, quantity, price_cents)"
                " VALUES (:order, :product, :size, :milk, :quantity, :price_cents)",
                item | {"order": order},
            )
        self.run("DELETE FROM cart_items")
        return order
