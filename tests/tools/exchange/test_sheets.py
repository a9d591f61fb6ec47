import csv
import io
import re

import pytest

from aristotle import InputError
from aristotle.tools.exchange.extracting import extract
from aristotle.tools.exchange.pair_sheets import read_pairs, write_pairs
from tests.store.homes import DATABASE, OLD


def saved(rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def cells(content, **dialect):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), **dialect))


def read(content, stored=lambda name: None):
    return read_pairs(content, "x.csv", stored).bundles


def with_commas(rows):
    return [[cell.replace(".", ",") if re.fullmatch(r"[-e.\d]+", cell) else cell for cell in row] for row in rows]


def changed(rows, column, value, line=2):
    rows[line - 1][rows[0].index(column)] = value
    return saved(rows)


FORMS = {
    "byte-order mark": lambda rows: saved(rows, "utf-8-sig"),
    "old line ends": lambda rows: saved(rows, lineterminator="\r"),
    "tabs": lambda rows: saved(rows, delimiter="\t"),
    "German": lambda rows: saved(with_commas(rows), delimiter=";"),
    "quoted decimal commas": lambda rows: saved(with_commas(rows), quoting=csv.QUOTE_ALL),
    "titles and gaps": lambda rows: b"sep=,\n" + saved([["Our results"], [], *rows[:3], [""] * 9, *rows[3:], []]),
    "headings": lambda rows: saved([[f" {cell.replace('_', ' ').title()} " for cell in rows[0]], *rows[1:]]),
    "other columns": lambda rows: saved([["remark", *row[::-1], ""] for row in rows]),
    "joined to itself": lambda rows: saved(rows, "utf-8-sig") * 2,
}


@pytest.mark.parametrize("form", FORMS)
def test_both_layouts_read_the_same_however_they_are_saved(theirs, paper_rows, form):
    for rows in (cells(write_pairs(extract(theirs / DATABASE, OLD)))[:9], paper_rows):
        assert read(FORMS[form](rows)) == read(saved(rows))


def test_our_pairs_and_samples_come_back_exactly(theirs):
    sent = extract(theirs / DATABASE, OLD)
    (back,) = read(write_pairs(sent))
    assert (back.facts, back.kernels, back.pairs) == (sent.facts, sent.kernels[: len(back.kernels)], sent.pairs)


def test_rows_without_their_facts_need_a_platform_of_that_name(theirs):
    sent = extract(theirs / DATABASE, OLD)
    header, _, *rows = cells(write_pairs(sent))
    assert read(saved([header, *rows]), {OLD: sent.facts}.get)[0].facts == sent.facts
    with pytest.raises(InputError, match="no row has the facts of 'old-xeon'"):
        read(saved([header, *rows]))


def test_their_pairs_come_back_exactly(paper_rows):
    lawful, _ = read(saved(paper_rows))
    assert lawful.outside_pairs[0] == (107, 512, 256, 64, 0.03, 0.04)
    assert read(write_pairs(lawful)) == [lawful]


@pytest.mark.parametrize("device", ["=1+1", "+1", "-1", "@SUM(A1)", "'=1", "a;=1", 'a; "=1', "a;'b", "\uff1d1"])
def test_no_cell_becomes_a_formula_and_the_text_comes_back(theirs, paper_rows, device):
    ours = extract(theirs / DATABASE, OLD)
    ours = ours._replace(facts=ours.facts._replace(device=ours.facts.device._replace(name=device)))
    outside = read(saved(paper_rows))[0]
    outside = outside._replace(facts=outside.facts._replace(device=outside.facts.device._replace(name=device)))
    for bundle in (ours, outside):
        content = write_pairs(bundle)
        seen = [cell for separator in ",;" for row in cells(content, delimiter=separator) for cell in row]
        assert not [cell for cell in seen if cell.lstrip(' "').startswith(tuple("=+-@\uff1d"))]
        assert read(content)[0].facts.device.name == device


@pytest.mark.parametrize(
    ("column", "value"),
    [("pattern", "MAP-107"), ("pattern", "107.0"), ("n", "512.0"), ("rel_iqr_with", "4%"), ("time_with_ms", "6.4E-02")],
)
def test_numbers_as_spreadsheets_format_them(paper_rows, column, value):
    assert read(saved(paper_rows)) == read(changed(paper_rows, column, value))


@pytest.mark.parametrize("thousand", ["1,024", "1 024", "1'024", "1\u00a0024"])
def test_thousands_separators(paper_rows, thousand):
    assert read(saved(paper_rows)) == read(changed(paper_rows, "n", thousand, line=4))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: changed(rows, "time_with_ms", "0.06"), "line 2: speedup: is 4, but .* were they rounded"),
        (lambda rows: changed(rows, "time_with_ms", "0"), "line 2: the time with"),
        (lambda rows: changed(rows, "time_with_ms", ""), "line 2: time_with_ms: is empty"),
        (lambda rows: changed(rows, "time_with_ms", "#####"), "'#####' is not a number"),
        (lambda rows: changed(rows, "time_with_ms", "0,064"), "'0,064' is not a number with a decimal point"),
        (lambda rows: changed(rows, "n", "1024"), "line 4: pair: line 2 has the same pair"),
        (lambda rows: changed(rows, "pattern", "111"), "111 is not in the catalogue"),
        (lambda rows: changed(rows, "n", "size", line=1), "with the columns n$"),
        (lambda rows: changed(rows, "shape", "N", line=1), "the column n twice"),
        (lambda rows: saved(rows)[:-14], "line 199: the header has 9 cells and this 6"),
        (lambda rows: saved(rows, "utf-16"), "save a spreadsheet as CSV UTF-8"),
        (lambda rows: saved(rows[:1]) + b"," * 2**21, "over 1 MiB"),
        (lambda rows: b"device;pattern;n;time_without_ms;time_with_ms\nA;107;512;1.234;2", "'1.234' could hold"),
    ],
)
def test_what_cannot_be_read_safely_is_refused_with_its_cause(paper_rows, spoil, message):
    with pytest.raises(InputError, match=message):
        read(spoil(paper_rows))
