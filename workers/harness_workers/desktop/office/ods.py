"""Writes and reads the first sheet of an OpenDocument spreadsheet."""

import io
import zipfile
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree import ElementTree
from xml.sax.saxutils import escape

_MEDIA_TYPE = "application/vnd.oasis.opendocument.spreadsheet"
_NAMESPACES = {
    name: f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"
    for name in ("office", "table", "text", "manifest")
}
_DECLARED = " ".join(f'xmlns:{name}="{uri}"' for name, uri in _NAMESPACES.items())
_MAX_XML_BYTES = 16 << 20
_MAX_CELLS = 200_000  # a few bytes can repeat a cell a billion times


class Cell(NamedTuple):
    """What a cell holds, and whether a formula computed it."""

    value: str | float
    computed: bool = False


def write_sheet(rows: Iterable[Sequence[str | int]]) -> bytes:
    """The same rows always give the same bytes."""
    table = "".join(f"<table:table-row>{''.join(map(_xml, row))}</table:table-row>" for row in rows)
    entries = "".join(
        f'<manifest:file-entry manifest:full-path="{path}" manifest:media-type="{kind}"/>'
        for path, kind in (("/", _MEDIA_TYPE), ("content.xml", "text/xml"))
    )
    parts = {
        "mimetype": _MEDIA_TYPE,
        "META-INF/manifest.xml": f"<manifest:manifest {_DECLARED}>{entries}</manifest:manifest>",
        "content.xml": f"<office:document-content {_DECLARED}><office:body><office:spreadsheet>"
        f'<table:table table:name="Sheet1"><table:table-column/>{table}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>",
    }
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return file.getvalue()


def read_sheet(content: bytes) -> dict[tuple[int, int], Cell]:
    """The cells that hold something, by row and column from 0."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open("content.xml") as part:
        document = ElementTree.fromstring(part.read(_MAX_XML_BYTES))
    cells: dict[tuple[int, int], Cell] = {}
    top = 0
    for row in document.findall(".//table:table", _NAMESPACES)[0].iter(_name("table", "table-row")):
        left, height = 0, int(row.get(_name("table", "number-rows-repeated"), 1))
        for element in row:
            width = int(element.get(_name("table", "number-columns-repeated"), 1))
            if cell := _cell(element):
                if min(width, height) < 1 or len(cells) + width * height > _MAX_CELLS:
                    raise ValueError(f"a sheet may have up to {_MAX_CELLS} cells")
                cells |= {(top + y, left + x): cell for y in range(height) for x in range(width)}
            left += width
        top += height
    return cells


def _name(namespace: str, name: str) -> str:
    return f"{{{_NAMESPACES[namespace]}}}{name}"


def _cell(element: ElementTree.Element) -> Cell | None:
    computed = _name("table", "formula") in element.attrib
    if (number := element.get(_name("office", "value"))) is not None:
        return Cell(float(number), computed)
    text = "".join(element.itertext())
    return Cell(text, computed) if text else None


def _xml(value: str | int) -> str:
    if isinstance(value, int):
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
    text = f"<text:p>{escape(value)}</text:p>"
    return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
