"""The reference agent: it reads the instruction sentence by sentence, and works by the elements."""

import re
from collections.abc import Callable
from typing import Any

from harness_rpc import Env


class Shopper:
    def __init__(self, env: Env) -> None:
        self._env = env

    def elements(self, **filters: str) -> list[dict[str, Any]]:
        found = self._env.elements(include_hidden=True, **filters)["elements"]
        return [element for element in found if "hidden" not in element["states"]]

    def do(self, **command: object) -> None:
        result = self._env.tick(command)
        if not result.executed:
            raise RuntimeError(result.reasons[0].message)

    def act(self, role: str, name: str, action: str = "click", value: str | None = None) -> None:
        for element in self.elements(role=role):
            if element["name"].lower().startswith(name.lower()):
                return self.do(type="act", element=element["id"], action=action, value=value)
        raise LookupError(f"the page has no {role} named {name!r}")

    def open_first_product(self) -> None:
        listed = self.elements()
        card = next(at for at, element in enumerate(listed) if element["role"] == "article")
        link = next(element for element in listed[card:] if element["role"] == "link")
        self.do(type="act", element=link["id"])

    def open_product(self, words: str) -> None:
        self.act("searchbox", "Search", "set_value", words)
        self.do(type="key", keys=["enter"])
        self.open_first_product()

    def add(self, count: str, product: str, size: str | None, milk: str | None) -> None:
        self.open_product(product)
        if size and milk:
            self.act("radio", size, "select")
            self.act("combobox", "Milk", "expand")
            self.act("option", milk)
        self.act("spinbutton", "Quantity", "set_value", count)
        self.act("button", "Add to cart")

    def add_cheapest(self, category: str) -> None:
        self.act("link", category)
        self.act("checkbox", "Vegan only", "toggle")
        self.act("combobox", "Sort by", "select", "Price: low to high")
        self.open_first_product()
        self.act("button", "Add to cart")

    def change_quantity(self, product: str, count: str) -> None:
        self.act("link", "Cart")
        self.act("spinbutton", f"Quantity of {product}", "set_value", count)
        self.act("button", f"Update {product}")

    def remove(self, product: str) -> None:
        self.act("link", "Cart")
        self.act("button", f"Remove {product}")

    def check_out(self, address: str, slot: str | None, note: str | None) -> None:
        self.act("link", "Cart")
        self.act("link", "Check out")
        self.act("radio", address, "select")
        if slot:
            self.act("combobox", "Delivery time", "select", slot)
        if note:
            self.act("textbox", "Note", "set_value", note)
        self.act("button", "Place order")

    def save_address(self, label: str | None, fields: str) -> None:
        self.act("link", "Account")
        self.act("link", f"Edit {label}" if label else "Add an address")
        for name, value in re.findall(r'the (\w+) "(.*?)"', fields):
            self.act("textbox", name, "set_value", value)
        self.act("button", "Save address")

    def delete_address(self, label: str) -> None:
        self.act("link", "Account")
        self.act("button", f"Delete {label}")
        self.do(type="dialog", action="accept")

    def cancel_order(self, product: str) -> None:
        self.act("link", "Orders")
        row = re.search(rf"(#\d+)\t[^#]*{product}[^#]*Placed", self._env.page_text()["text"])
        if row is None:
            raise LookupError(f"no order of {product} is on its way")
        self.act("button", f"Cancel order {row[1]}")
        self.do(type="dialog", action="accept")

    def save_favourite(self, product: str) -> None:
        self.open_product(product)
        self.act("button", "Save to favourites")

    def change_phone(self, number: str) -> None:
        self.act("link", "Account")
        self.act("textbox", "Phone", "set_value", number)
        self.act("button", "Save details")


_SENTENCES: dict[str, Callable[..., None]] = {
    r"Open the page of .* made with (\w+)": Shopper.open_product,
    r"Add the cheapest vegan dish under (\w+) .*": Shopper.add_cheapest,
    r"Add (\d+) × (.+?)(?:, (\w+), with (\w+) .*)? to the cart": Shopper.add,
    r"Change the quantity of (.+) in the cart to (\d+)": Shopper.change_quantity,
    r"Remove (.+) from the cart": Shopper.remove,
    r'Check out to the (\w+) address(?:, for (.+?))?(?:, with the note "(.*)")?': Shopper.check_out,
    r"(?:Change the (\w+) address to|Add an address with) (.*)": Shopper.save_address,
    r"Delete the (\w+) address": Shopper.delete_address,
    r"Cancel the order of (.+) that .*": Shopper.cancel_order,
    r"Save (.+) to the favourites": Shopper.save_favourite,
    r'Change the account\'s phone number to "(.*)"': Shopper.change_phone,
}


def agent(env: Env) -> None:
    """It stops at a sentence that it does not know."""
    shopper = Shopper(env)
    for sentence in env.instruction.removesuffix(".").split(". "):
        for pattern, routine in _SENTENCES.items():
            if found := re.fullmatch(pattern, sentence):
                routine(shopper, *found.groups())
                break
        else:
            return
