"""The shop's tasks. Each starts with a Butter Croissant and a medium Flat White in the cart."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from harness_rpc.tasks import (
    CustomEvalConfig,
    EnumMatchVariable,
    FinalState,
    MutationVariable,
    StateMutationMatch,
    StateMutationMatchEvalConfig,
    Task,
    Unchanged,
)

_ALMOND_OR_OAT = EnumMatchVariable(["almond", "oat"])
_CROISSANT = {"product": "butter-croissant", "quantity": 1}
_FLAT_WHITE = {"product": "flat-white", "size": "medium", "milk": "whole", "quantity": 1}


def _task(name: str, prompt: str, *mutations: StateMutationMatch) -> Task:
    return Task(name, prompt, "/", StateMutationMatchEvalConfig(list(mutations)))


def _row(action: str, table: str, **values: Any) -> StateMutationMatch:
    return StateMutationMatch(table, action, values)


_insert, _update, _delete = (partial(_row, action) for action in ("INSERT", "UPDATE", "DELETE"))


def _order(*items: dict[str, Any], **order: str) -> Iterator[StateMutationMatch]:
    number = MutationVariable("order")
    yield _insert("orders", id=number, status="placed", **order)
    yield from (_insert("order_items", order_id=number, **item) for item in items)
    yield from (_delete("cart_items", **item) for item in (_CROISSANT, _FLAT_WHITE))


def shows_the_cardamom_pastry(state: FinalState) -> tuple[bool, str]:
    if state.mutations:
        return False, f"looking should change nothing, but {state.mutations[0]['tablename']} did"
    page = urlsplit(state.url).path
    return page == "/products/morning-bun", f"the open page is {page}"


def added_the_cheapest_vegan_lunch(state: FinalState) -> tuple[bool, str]:
    lunches = [p for p in state.custom["products"] if p["category"] == "Lunch" and p["vegan"]]
    cheapest = min(lunches, key=lambda product: product["price_cents"])["slug"]
    done = [
        (m["action"], m["tablename"], m["values"].get("product"), m["values"].get("quantity"))
        for m in state.mutations
    ]
    right = done == [("INSERT", "cart_items", cheapest, 1)]
    return right, f"the cheapest is {cheapest}, and the changes are {done[:5]}"


TASKS = [
    Task(
        "search",
        "Open the page of the pastry that is made with cardamom.",
        "/",
        CustomEvalConfig(shows_the_cardamom_pastry),
    ),
    Task(
        "search-cheapest",
        "Add the cheapest vegan dish under Lunch to the cart, once.",
        "/",
        CustomEvalConfig(added_the_cheapest_vegan_lunch),
    ),
    _task(
        "add-to-cart",
        "Add 3 × Almond Croissant to the cart.",
        _insert("cart_items", product="almond-croissant", quantity=3),
    ),
    _task(
        "add-with-options",
        "Add 2 × Caffe Latte, large, with oat milk, to the cart.",
        _insert("cart_items", product="caffe-latte", size="large", milk="oat", quantity=2),
    ),
    _task(
        "add-with-a-choice",
        "Add 1 × Matcha Latte, medium, with almond or oat milk, to the cart.",
        _insert(
            "cart_items", product="matcha-latte", size="medium", milk=_ALMOND_OR_OAT, quantity=1
        ),
    ),
    _task(
        "change-quantity",
        "Change the quantity of Butter Croissant in the cart to 4.",
        _update("cart_items", **_CROISSANT | {"quantity": 4}),
    ),
    _task(
        "remove-from-cart",
        "Remove Flat White from the cart.",
        _delete("cart_items", **_FLAT_WHITE),
    ),
    _task(
        "checkout",
        "Check out to the Home address.",
        *_order(_CROISSANT, _FLAT_WHITE, address_label="Home"),
    ),
    _task(
        "checkout-with-note",
        'Check out to the Work address, for 12:00 to 13:00, with the note "Leave it at reception".',
        *_order(
            _CROISSANT,
            _FLAT_WHITE,
            address_label="Work",
            slot="12:00 to 13:00",
            note="Leave it at reception",
        ),
    ),
    _task(
        "swap-and-checkout",
        "Remove Butter Croissant from the cart. Add 2 × Seeded Rye to the cart. "
        "Check out to the Studio address.",
        *_order(_FLAT_WHITE, {"product": "seeded-rye", "quantity": 2}, address_label="Studio"),
    ),
    _task(
        "change-address",
        'Change the Work address to the street "9 Harbour Road" and the postcode "40115".',
        _update("addresses", label=Unchanged("Work"), street="9 Harbour Road", postcode="40115"),
    ),
    _task(
        "add-address",
        'Add an address with the label "Cabin", the street "3 Heron Walk", the city "Lakeside" '
        'and the postcode "40977".',
        _insert(
            "addresses", label="Cabin", street="3 Heron Walk", city="Lakeside", postcode="40977"
        ),
    ),
    _task(
        "delete-address",
        "Delete the Studio address.",
        _delete("addresses", label="Studio"),
    ),
    _task(
        "cancel-order",
        "Cancel the order of Country Sourdough that has not been delivered yet.",
        _update("orders", summary="1 × Country Sourdough", status="cancelled"),
    ),
    _task(
        "save-favourite",
        "Save Walnut Loaf to the favourites.",
        _insert("favourites", product="walnut-loaf"),
    ),
    _task(
        "change-phone",
        'Change the account\'s phone number to "555-0142".',
        _update("customers", phone="555-0142"),
    ),
]
