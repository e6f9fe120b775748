"""Our element list against Chromium's own accessibility tree, on MiniWoB and on Django's admin.

Two things are checked for each page. Every node of Chromium's tree that a person can read or use
must be in our list, with the same role and name. And all that we list must be in that tree. A
difference passes only under one of the `REASONS`. The admin's example is run too.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from contextlib import closing
from pathlib import Path

from harness_rpc import runner
from harness_workers.browser import worker as browser
from harness_workers.miniwob import worker as miniwob
from harness_workers.miniwob.catalog import pages

REQUIREMENTS = [".[browser]", "django>=5.2,<5.3", "django-import-export>=4.4,<5"]
EXAMPLE = Path(__file__).parents[1] / "examples/django_admin"
ADMIN_PAGES = (
    *("", "library/book/", "library/book/add/", "library/book/1/change/", "library/book/1/delete/"),
    *("library/book/import/", "library/book/export/", "library/book/1/history/", "auth/user/"),
    *("auth/user/1/change/", "auth/group/add/", "password_change/"),
)
# Chromium's internal roles, as ARIA would have them.
ROLES = {
    "StaticText": "text",
    "DisclosureTriangle": "button",
    "Iframe": "frame",
    "Canvas": "canvas",
    "SvgRoot": "image",
    "graphics-symbol": "shape",
    "LayoutTable": "table",
    "LayoutTableRow": "row",
    "LayoutTableCell": "cell",
    **dict.fromkeys(("Date", "DateTime", "InputTime", "ColorWell"), "textbox"),
}
CONTROLS = {
    *("button", "link", "textbox", "searchbox", "checkbox", "radio", "combobox", "listbox"),
    *("option", "slider", "spinbutton", "tab", "menuitem", "switch", "treeitem"),
}
COMPARED = {*CONTROLS, "text", "heading", "image", "canvas", "frame", "dialog", "progressbar"}
REASONS = {
    "in a name": "text or an icon that we give as the name or value of the element around it",
    "label": "a label's text, which we give as its control's name",
    "inner part": "a part that Chromium builds within a field, which we list as one element",
    "generated": "a list's marker or text that CSS generates, which has no node",
    "closed list": "an option of a closed select, which we list once it is open",
    "no area": "it takes no room on the screen, so a person can't see it",
    "looks usable": "we add what is drawn or looks clickable but has no role",
    "structure": "we keep a table, list or form that Chromium prunes as mere layout",
    "hidden from readers": "it shows, but the page hides it from screen readers",
    "fallback name": "Chromium has no name for it, and we give its text",
    "anchor": "an <a> with no address: a link to Chromium by its listener, and `generic` to us",
    "editor": "an editable element, which we call a textbox and Chromium leaves without a role",
    "generated name": "Chromium's name adds text that CSS generates",
}


class Comparison:
    """One page, as Chromium's tree, its DOM and our list give it. Nodes go by DevTools' ids."""

    def __init__(self, worker):
        session, run = worker._session, worker._run
        listed = worker.elements(None, None, None, 20_000, include_hidden=True)["elements"]

        def send(method, **parameters):
            return run(session.tab.send(method, **parameters))

        self.ours = {}
        for each in (each for each in listed if "hidden" not in each["states"]):
            handle = run(session.ids.document_of(each["id"]).object_of(each["id"]))
            self.ours[send("DOM.describeNode", objectId=handle)["node"]["backendNodeId"]] = each
        self.dom, self.parents = {}, {}
        self._index(send("DOM.getDocument", depth=-1, pierce=True)["root"], None)
        snapshot = send("DOMSnapshot.captureSnapshot", computedStyles=[])
        self.theirs, self.with_area = {}, set()
        for document in snapshot["documents"]:
            ids, layout = document["nodes"]["backendNodeId"], document["layout"]
            boxes = zip(layout["nodeIndex"], layout["bounds"], strict=True)
            self.with_area |= {ids[at] for at, box in boxes if box[2] and box[3]}
            frame = snapshot["strings"][document["frameId"]]
            for node in send("Accessibility.getFullAXTree", frameId=frame)["nodes"]:
                if not node["ignored"]:
                    role, name = node["role"]["value"], node.get("name", {}).get("value", "")
                    key = node.get("backendDOMNodeId", f"{frame} {node['nodeId']}")
                    self.theirs[key] = ROLES.get(role, role), " ".join(name.split())

    def differences(self):
        """Each node's verdict: "same", one of the REASONS, or a description of the difference."""
        for node, (role, name) in self.theirs.items():
            if role in COMPARED and (name or role != "text"):
                yield (
                    self._judge(node, role, name)
                    or f"Chromium has {role} {name!r}, and we {self._line(node)}"
                )
        for node, element in self.ours.items():
            if self.theirs.get(node, [""])[0] not in COMPARED:
                yield self._why_added(node, element) or f"only we {self._line(node)}"

    def _judge(self, node, role, name):
        if node not in self.ours:
            return self._why_left_out(node, role, name)
        ours = self.ours[node]
        if (role, ours["role"]) == ("link", "generic") and "href" not in self._attributes(node):
            return "anchor"
        if ours["role"] != role:
            return (
                "looks usable" if role == "image" and ours["role"] in ("generic", "shape") else None
            )
        # Chromium applies `text-transform` to a name.
        if _squeezed(ours["name"]) == _squeezed(name):
            return "same"
        if not name:
            return "fallback name"
        generates = self.dom[node].get("pseudoElements")
        return (
            "generated name" if generates and _squeezed(ours["name"]) in _squeezed(name) else None
        )

    def _why_left_out(self, node, role, name):
        if node not in self.dom or "pseudoType" in self.dom[node]:
            return "generated"
        around = list(self._ancestors(node))
        if any(self.dom[each].get("shadowRootType") == "user-agent" for each in around):
            return "inner part"
        if node not in self.with_area:
            return "closed list" if role == "option" else "no area"
        if role in ("text", "image"):
            if any(self._holds(self.ours[each], name) for each in around if each in self.ours):
                return "in a name"
            controls = (each for each in self.ours.values() if each["role"] in CONTROLS)
            labelled = any(self.dom[each]["localName"] == "label" for each in around)
            if labelled and any(self._holds(each, name) for each in controls):
                return "label"
        return None

    def _why_added(self, node, element):
        role = element["role"]
        if self.theirs.get(node, [""])[0] == role != "generic":
            return "same"
        if role == "textbox" and "contenteditable" in self._attributes(node):
            return "editor"
        around = (node, *self._ancestors(node))
        if any(self._attributes(each).get("aria-hidden") == "true" for each in around):
            return "hidden from readers"
        if role in ("generic", "shape", "image", "canvas"):
            return "looks usable"
        layout = ("table", "row", "cell", "rowheader", "list", "listitem", "form", "group")
        return "structure" if role in layout else None

    def _attributes(self, node):
        flat = self.dom[node].get("attributes", ())
        return dict(zip(flat[::2], flat[1::2], strict=True))

    def _holds(self, element, text):
        return _squeezed(text) in _squeezed(f"{element['name']} {element.get('value') or ''}")

    def _line(self, node):
        ours, tag = self.ours.get(node), self.dom[node]["nodeName"]
        return f"have {ours['role']} {ours['name']!r} ({tag})" if ours else f"lack it ({tag})"

    def _ancestors(self, node):
        while node := self.parents[node]:
            yield node

    def _index(self, node, parent):
        self.dom[own := node["backendNodeId"]], self.parents[own] = node, parent
        inner = [node["contentDocument"]] if "contentDocument" in node else []
        for key in ("children", "shadowRoots", "pseudoElements"):
            inner += node.get(key, ())
        for each in inner:
            self._index(each, own)


def _squeezed(text):
    return "".join(text.split()).casefold()


def report(title, verdicts):
    """Prints the counts and what is unexplained. Returns how much that is."""
    counts = Counter(verdict for found in verdicts.values() for verdict in found)
    print(f"{title}: {len(verdicts)} pages, {counts['same']} nodes alike")
    for reason, meaning in REASONS.items():
        if counts[reason]:
            print(f"{counts[reason]:6} {meaning}")
    odd = [(p, v) for p, found in verdicts.items() for v in found if v not in ("same", *REASONS)]
    for page, verdict in dict.fromkeys(odd):
        print(f"  UNEXPLAINED on {page}: {verdict}")
    return len(odd)


def compare_miniwob():
    verdicts = {}
    with closing(miniwob.create_environment()) as worker:
        for page in pages():
            worker.reset(page, 0)
            # Some pages redraw on a timer, and both readings must be of one moment.
            worker.evaluate("for (let id = setTimeout(() => {}); id; id--) clearTimeout(id)")
            verdicts[page] = list(Comparison(worker).differences())
    return report("MiniWoB", verdicts)


def compare_admin(example):
    options = tomllib.loads((example / "library.toml").read_text())["worker"]
    verdicts = {}
    with closing(
        browser.create_environment(**options | {"folder": str(example / "app")})
    ) as worker:
        worker.reset()
        root = worker.state()["start_url"].removesuffix("library/book/")
        for page in ADMIN_PAGES:
            worker.tick({"type": "navigate", "url": root + page, "settle_ms": 2000})
            verdicts[f"/admin/{page}"] = list(Comparison(worker).differences())
    return report("Django's admin", verdicts)


def successes(run):
    summaries = run.glob("*/seed-0/summary.json")
    return {file.parts[-3]: json.loads(file.read_bytes())["success"] for file in summaries}


def run_example(example):
    """The example's agent must pass each task, and one that does nothing must fail each."""
    for agent, expected in (None, True), ("idle", False):
        runner.run(example / "library.toml", agent=agent, output=example / f"{expected}")
        found = successes(example / f"{expected}")
        print(f"{agent or 'the example'}: {found}")
        assert list(found.values()) == [expected] * 5


def main():
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder:
        example = Path(shutil.copytree(EXAMPLE, Path(folder, "example")))
        subprocess.run([sys.executable, "manage.py", "prepare"], cwd=example / "app", check=True)
        unexplained = compare_miniwob() + compare_admin(example)
        run_example(example)
    sys.exit(f"{unexplained} differences are unexplained" if unexplained else 0)


if __name__ == "__main__":
    main()
