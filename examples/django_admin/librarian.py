"""A scripted agent for the five tasks. It knows a task only by its prompt."""

import re

from harness_rpc.skills import Browser


def agent(env):
    page, prompt = Browser(env), env.instruction
    if found := re.fullmatch(r"Make (.+) the cover of (.+)\.", prompt):
        page.click(found[2], role="link")
        page.upload([found[1]], "Cover")
        page.click("Save", role="button")
    elif found := re.fullmatch(r"Import (.+)\.", prompt):
        page.click("Import", role="link")
        page.upload([found[1]], "File to import")
        page.choose("Format", "csv")
        page.click("Submit", role="button")
        page.click("Confirm import", role="button")
    elif found := re.fullmatch(r"Export the books by (.+) as CSV\.", prompt):
        page.click(found[1], role="link")
        page.click("Export", role="link")
        page.choose("Format", "csv")
        page.click("Submit", role="button")
    elif prompt == "How many books are on loan?":
        page.answer(str(len(page.elements(role="image", text="True"))))
    elif found := re.fullmatch(r"Delete the book (.+)\.", prompt):
        listed = page.elements(role="link", text=found[1])
        if not listed:
            page.answer(f"infeasible: the catalogue has no {found[1]}")
