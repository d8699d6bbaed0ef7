"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from qbm_engine.core.errors import nearest, printable, shown
from qbm_engine.data.reading.grid import MAX_BYTES, Grid, check_limit, check_size, refusal, text_columns
from qbm_engine.data.table_spec import TableOptions

MAX_INFLATION = 200


def read_workbook(path: Path, options: TableOptions) -> Grid:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            limit = min(MAX_BYTES, max(1 << 24, MAX_INFLATION * path.stat().st_size))
            check_limit(unpacked, limit, "bytes once this file is unpacked")
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = _candidates(book, options.sheet)
        sheet = _first_table(book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    except (CalamineError, zipfile.BadZipFile) as error:
        cause = printable(str(error))
        raise refusal(
            f"Expected a workbook, got a damaged, locked or oversized one ({cause}). Save it as CSV."
        ) from None
    check_size(sheet.height, sheet.width)
    first_row = sheet.start[0] if sheet.start else 0
    rows = [[""] * sheet.width] * first_row + sheet.to_python()
    others = ", ".join(shown(other) for other in book.sheet_names[:20] if other != sheet.name)
    how = f"Read the sheet {shown(sheet.name)}" + (f", and not {others}." if others else ".")
    return Grid(text_columns(rows, options.decimal), [how])


def _first_table(sheets: Iterable[CalamineSheet]) -> CalamineSheet:
    """Skip cover sheets: take the first sheet with four rows and two columns, or else the largest."""
    small = []
    for sheet in sheets:
        if sheet.height > 3 and sheet.width > 1:
            return sheet
        small += [sheet] if sheet.height else []
    if not small:
        raise refusal("The sheet is empty. Set sheet to one that holds the table.")
    return max(small, key=lambda sheet: sheet.height * sheet.width)


def _candidates(book: CalamineWorkbook, asked: str | None) -> list[str]:
    names = book.sheet_names
    if asked is None:
        ordinary = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        return [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == ordinary]
    if asked in names:
        return [asked]
    if asked.isdecimal() and int(asked) < len(names):
        return [names[int(asked)]]
    raise refusal(f"Unknown sheet {shown(asked)}. {nearest(asked, names)}", "sheet")
