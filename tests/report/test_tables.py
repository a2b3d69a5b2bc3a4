import csv
import io
import json
import math

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from featmatrix.report.tables import Figure, Table, p_value, render, signed

TABLE = Table(
    ["run", "n", "AP", "d", "p"],
    [
        ["河里", 5, Figure(0.25, "0.2500", "‡"), signed(-0.00001), p_value(3e-7)],
        ["b", 12, 1 / 3, signed(-0.5), math.nan],
    ],
)
AWKWARD = [
    "a_b & 100% $x^2$ #1 {~}",
    r"\input{x}",
    "[1em]",
    "<b>*x*</b> | `y` [a](b) _z_ &amp;",
    "=1+1",
    "@a",
    '-x,"y"',
]


def test_the_terminal_aligns_figures_marks_and_wide_characters():
    assert render(TABLE).splitlines() == [
        "run    n      AP         d        p",
        "----  --  -------  -------  -------",
        "河里   5  0.2500‡  +0.0000  <0.0001",
        "b     12  0.3333   -0.5000",
    ]
    assert "\x1b" not in render(Table(["run"], [["\x1b[2J"]]))


def test_programs_get_plain_numbers():
    assert render(TABLE, "csv") == "run,n,AP,d,p\n河里,5,0.2500,0.0000,3e-07\nb,12,0.3333,-0.5000,\n"
    assert json.loads(render(TABLE, "json"))[1] == {"run": "b", "n": 12, "AP": 0.3333, "d": -0.5, "p": None}
    assert TABLE.to_frame()["AP"].tolist() == [0.25, 1 / 3]


def test_text_stays_text():
    table = Table(["run"], [[text] for text in AWKWARD])
    page = LexborHTMLParser(MarkdownIt().enable("table").render(render(table, "markdown")))
    assert [cell.text() for cell in page.css("td")] == AWKWARD
    cells = [row[0] for row in csv.reader(io.StringIO(render(table, "csv")))]
    assert cells[1:] == [*AWKWARD[:4], *("'" + text for text in AWKWARD[4:])]
    latex = render(table, "latex")
    assert r"a\_b \& 100\% \$x\textasciicircum{}2\$ \#1 \{\textasciitilde{}\} \\" in latex
    assert r"\textbackslash{}input\{x\} \\" in latex and "\n{[}1em{]} " in latex


def test_latex_has_marks_and_minus_signs():
    latex = render(TABLE, "latex")
    assert r"0.2500$^\ddagger$" in latex and "$-$0.5000" in latex and "{lrrrr}" in latex
