"""A template, its style, its scripts and its data as one page, in which nothing else can run or load."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import jinja2
from markupsafe import Markup

from featmatrix.report.pages.snippets import WORD
from featmatrix.report.tables import cell_mark, cell_text

_ASSETS = Path(__file__).parent / "assets"


def as_json(value: object) -> str:
    """JSON with no `<`, so that no text in it can end the element that holds it."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def json_bytes(value: object) -> int:
    return len(as_json(value).encode(errors="replace"))


def render_page(name: str, scripts: Sequence[str], data: dict[str, object], **values: object) -> bytes:
    """`data` reaches the scripts, which put it in the page only as text; `values` reach the template."""
    style, script = _joined(["page.css", f"{name}.css"]), _joined(["page.js", *scripts])
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; img-src data:; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": cell_text, "mark": cell_mark}
    page = environment.get_template(f"{name}.html").render(
        policy=policy,
        style=Markup(style),
        script=Markup(script),
        data=Markup(as_json(data | {"word": WORD.pattern})),
        **values,
    )
    return page.encode(errors="replace")


def _joined(names: Sequence[str]) -> str:
    return "".join((_ASSETS / name).read_text("utf-8") for name in names)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
