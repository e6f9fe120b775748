"""The shop's pages: `python -m harness_workers.shop.site DATABASE PORT`."""

import logging
import secrets
import sqlite3
import sys
from collections.abc import Collection
from typing import Any

from flask import Flask, abort, flash, g, redirect, render_template, request
from flask.typing import ResponseReturnValue as Reply
from werkzeug import Response
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server

from harness_workers.shop.store import DELIVERY_CENTS, MAX_QUANTITY, MILKS, SIZES, SLOTS, Store

CATEGORIES = ("Drinks", "Pastries", "Bread", "Lunch")
_ORDERINGS = {"featured": "position", "cheapest": "price_cents", "dearest": "price_cents DESC"}
_ADDRESS = ("label", "street", "city", "postcode")

site = Flask(__name__)
site.secret_key = secrets.token_bytes()
site.config.update(MAX_CONTENT_LENGTH=1 << 16, SEND_FILE_MAX_AGE_DEFAULT=3600)
site.add_template_filter(lambda cents: f"${cents / 100:.2f}", "money")
site.jinja_env.globals.update(
    categories=CATEGORIES, sizes=SIZES, milks=MILKS, slots=SLOTS, delivery=DELIVERY_CENTS
)


@site.before_request
def connect() -> None:
    g.connection = sqlite3.connect(site.config["DATABASE"])
    g.connection.execute("PRAGMA synchronous = OFF")  # the file lasts for one episode
    if request.method == "POST":
        g.connection.execute("BEGIN IMMEDIATE")
    g.store = Store(g.connection)


@site.after_request
def commit(response: Response) -> Response:
    if response.status_code < 400:
        g.connection.commit()
    g.connection.close()
    return response


@site.context_processor
def cart_facts() -> dict[str, Any]:
    return {"cart": g.store.cart(), "subtotal": g.store.subtotal()}


@site.errorhandler(HTTPException)
def problem(error: HTTPException) -> Reply:
    return render_template("problem.html", error=error), error.code or 500


def row_or_404(query: str, *values: object) -> dict[str, Any]:
    found: list[dict[str, Any]] = g.store.rows(query, *values)
    return found[0] if found else abort(404, "We could not find that.")


def text(name: str) -> str:
    return request.form.get(name, "").strip() or abort(400, f"Please fill in the {name}.")


def choice(name: str, offered: Collection[str]) -> str:
    return value if (value := text(name)) in offered else abort(400, f"Please choose a {name}.")


def quantity() -> int:
    return int(choice("quantity", [str(count + 1) for count in range(MAX_QUANTITY)]))


def redirect_with(message: str, page: str) -> Reply:
    flash(message)
    return redirect(page, 303)


@site.get("/")
def menu() -> Reply:
    query, category = request.args.get("q", "").strip(), request.args.get("category", "")
    if query:
        g.store.run("INSERT INTO searches (query) VALUES (?)", [query])
    ordering = _ORDERINGS.get(request.args.get("sort", ""), "position")
    products = [
        product
        for product in g.store.rows(f"SELECT * FROM products ORDER BY {ordering}")
        if category in ("", product["category"])
        and (product["vegan"] or not request.args.get("vegan"))
        and all(
            word in "{name} {category} {description}".format_map(product).lower()
            for word in query.lower().split()
        )
    ]
    return render_template("menu.html", products=products, query=query, category=category)


@site.get("/products/<slug>")
def product(slug: str) -> Reply:
    favourite = g.store.rows("SELECT * FROM favourites WHERE product = ?", slug)
    found = row_or_404("SELECT * FROM products WHERE slug = ?", slug)
    return render_template("product.html", product=found, favourite=favourite)


@site.post("/products/<slug>")
def add_to_cart(slug: str) -> Reply:
    found = row_or_404("SELECT * FROM products WHERE slug = ?", slug)
    drink = found["category"] == "Drinks"
    options = (choice("size", SIZES), choice("milk", MILKS)) if drink else (None, None)
    g.store.add_to_cart(slug, *options, quantity())
    return redirect_with(f"{found['name']} is in your cart.", "/cart")


@site.post("/products/<slug>/favourite")
def toggle_favourite(slug: str) -> Reply:
    row_or_404("SELECT * FROM products WHERE slug = ?", slug)
    if g.store.run("DELETE FROM favourites WHERE product = ?", [slug]).rowcount:
        return redirect_with("Removed from your favourites.", f"/products/{slug}")
    g.store.run("INSERT INTO favourites VALUES (?)", [slug])
    return redirect_with("Saved to your favourites.", f"/products/{slug}")


@site.get("/cart")
def cart() -> Reply:
    return render_template("cart.html")


@site.post("/cart/<int(max=1000000):item>")
def change_cart(item: int) -> Reply:
    if "remove" in request.form:
        g.store.run("DELETE FROM cart_items WHERE id = ?", [item])
    else:
        g.store.run("UPDATE cart_items SET quantity = ? WHERE id = ?", [quantity(), item])
    return redirect_with("Your cart is updated.", "/cart")


@site.get("/checkout")
def checkout() -> Reply:
    if not g.store.cart():
        return redirect("/cart")
    return render_template("checkout.html", addresses=g.store.rows("SELECT * FROM addresses"))


@site.post("/checkout")
def place_order() -> Reply:
    if not g.store.cart():
        abort(400, "Your cart is empty.")
    address = row_or_404("SELECT id FROM addresses WHERE id = ?", text("address"))["id"]
    note = request.form.get("note", "").strip()
    order = g.store.place_order(address, choice("slot", SLOTS), note)
    return redirect_with(f"Thank you! Order #{order} is on its way.", "/orders")


@site.get("/orders")
def orders() -> Reply:
    listed = g.store.rows("SELECT * FROM orders ORDER BY id DESC")
    return render_template("orders.html", orders=listed)


@site.post("/orders/<int(max=1000000):order>/cancel")
def cancel_order(order: int) -> Reply:
    row_or_404("SELECT id FROM orders WHERE id = ? AND status = 'placed'", order)
    change = "UPDATE orders SET status = 'cancelled', updated_at = CURRENT_TIMESTAMP WHERE id = ?"
    g.store.run(change, [order])
    return redirect_with(f"Order #{order} is cancelled.", "/orders")


@site.get("/account")
def account() -> Reply:
    return render_template(
        "account.html",
        customer=row_or_404("SELECT * FROM customers"),
        addresses=g.store.rows("SELECT * FROM addresses"),
        favourites=g.store.rows("SELECT * FROM favourites JOIN products ON slug = product"),
    )


@site.post("/account")
def change_account() -> Reply:
    details = [text(name) for name in ("name", "email", "phone")]
    g.store.run("UPDATE customers SET name = ?, email = ?, phone = ?", details)
    return redirect_with("Your details are saved.", "/account")


@site.get("/addresses/new")
@site.get("/addresses/<int(max=1000000):number>")
def address(number: int | None = None) -> Reply:
    found = None if number is None else row_or_404("SELECT * FROM addresses WHERE id = ?", number)
    return render_template("address.html", address=found)


@site.post("/addresses/new")
@site.post("/addresses/<int(max=1000000):number>")
def save_address(number: int | None = None) -> Reply:
    if number is not None:
        row_or_404("SELECT id FROM addresses WHERE id = ?", number)
    g.store.run(
        "REPLACE INTO addresses (id, label, street, city, postcode) VALUES (?, ?, ?, ?, ?)",
        [number, *map(text, _ADDRESS)],
    )
    return redirect_with("The address is saved.", "/account")


@site.post("/addresses/<int(max=1000000):number>/delete")
def delete_address(number: int) -> Reply:
    g.store.run("DELETE FROM addresses WHERE id = ?", [number])
    return redirect_with("The address is deleted.", "/account")


if __name__ == "__main__":
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    site.config["DATABASE"] = sys.argv[1]
    make_server("127.0.0.1", int(sys.argv[2]), site, threaded=True).serve_forever()
