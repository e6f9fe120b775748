"""The reference agent: it reads the instruction sentence by sentence, and works by the elements."""

import re
from collections.abc import Callable

from harness_rpc import Env
from harness_rpc.skills import Browser


class Shopper(Browser):
    """The browser's skills, and one method for each kind of sentence in an instruction."""

    def open_first_product(self) -> None:
        listed = self.elements()
        card = next(at for at, element in enumerate(listed) if element.role == "article")
        link = next(element for element in listed[card:] if element.role == "link")
        self.click(link)

    def open_product(self, words: str) -> None:
        self.fill("Search", words)
        self.press("enter")
        self.open_first_product()

    def add(self, count: str, product: str, size: str | None, milk: str | None) -> None:
        self.open_product(product)
        if size and milk:
            self.act(size, "select", "radio")
            self.act("Milk", "expand", "combobox")
            self.click(milk, "option")
        self.fill("Quantity", count)
        self.click("Add to cart", "button")

    def add_cheapest(self, category: str) -> None:
        self.click(category, "link")
        self.act("Vegan only", "toggle", "checkbox")
        self.choose("Sort by", "Price: low to high")
        self.open_first_product()
        self.click("Add to cart", "button")

    def change_quantity(self, product: str, count: str) -> None:
        self.click("Cart", "link")
        self.fill(f"Quantity of {product}", count)
        self.click(f"Update {product}", "button")

    def remove(self, product: str) -> None:
        self.click("Cart", "link")
        self.click(f"Remove {product}", "button")

    def check_out(self, address: str, slot: str | None, note: str | None) -> None:
        self.click("Cart", "link")
        self.click("Check out", "link")
        self.act(address, "select", "radio")
        if slot:
            self.choose("Delivery time", slot)
        if note:
            self.fill("Note", note)
        self.click("Place order", "button")

    def save_address(self, label: str | None, fields: str) -> None:
        self.click("Account", "link")
        self.click(f"Edit {label}" if label else "Add an address", "link")
        for name, value in re.findall(r'the (\w+) "(.*?)"', fields):
            self.fill(name, value)
        self.click("Save address", "button")

    def delete_address(self, label: str) -> None:
        self.click("Account", "link")
        self.click(f"Delete {label}", "button")
        self.answer_dialog()

    def cancel_order(self, product: str) -> None:
        self.click("Orders", "link")
        row = re.search(rf"(#\d+)\t[^#]*{product}[^#]*Placed", self.read_page()["text"])
        if row is None:
            raise LookupError(f"no order of {product} is on its way")
        self.click(f"Cancel order {row[1]}", "button")
        self.answer_dialog()

    def save_favourite(self, product: str) -> None:
        self.open_product(product)
        self.click("Save to favourites", "button")

    def change_phone(self, number: str) -> None:
        self.click("Account", "link")
        self.fill("Phone", number)
        self.click("Save details", "button")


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
    shopper = Shopper(env, settle_ms=0)
    for sentence in env.instruction.removesuffix(".").split(". "):
        for pattern, routine in _SENTENCES.items():
            if found := re.fullmatch(pattern, sentence):
                routine(shopper, *found.groups())
                break
        else:
            return
