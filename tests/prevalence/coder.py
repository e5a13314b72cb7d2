"""A person at a spreadsheet."""

from openpyxl import load_workbook


def fill_in(path, labels, most=None):
    """Give the first sheet's drawn rows, or the first `most`, the `labels` of their ids."""
    book = load_workbook(path)
    header, *rows = book.worksheets[0].iter_rows()
    place = {cell.value: n for n, cell in enumerate(header)}
    for row in [row for row in rows if row[place["sample"]].value == "random"][:most]:
        row[place["label"]].value = labels[str(row[place["id"]].value)] or None
    book.save(path)
