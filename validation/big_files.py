"""Small workbooks that stand for huge sheets. Each function writes to `file`, and returns it."""

import zipfile

_MAIN = "http://schemas.openxmlformats.org"
_RELATION = f"{_MAIN}/officeDocument/2006/relationships"


def packed(file, parts):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name, content in parts.items():
            book.writestr(name, content)
    return file


def ods(file, rows):
    parts = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet"}
    parts["META-INF/manifest.xml"] = "<manifest/>"
    parts["content.xml"] = f'<table:table table:name="a">{rows}</table:table>'
    return packed(file, parts)


def xlsx(file, rows, text=""):
    def relation(kind, target):
        one = f'<Relationship Id="r" Type="{_RELATION}/{kind}" Target="{target}"/>'
        return f"<Relationships>{one}</Relationships>"

    sheets = '<sheets><sheet name="a" r:id="r"/></sheets>'
    parts = {
        "_rels/.rels": relation("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": relation("worksheet", "worksheets/sheet1.xml"),
        "xl/workbook.xml": f'<workbook xmlns:r="{_RELATION}">{sheets}</workbook>',
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst><si><t>{text}</t></si></sst>",
    }
    return packed(file, parts)


def xlsx_of_one_text(file, length, rows):
    return xlsx(file, '<row><c t="s"><v>0</v></c></row>' * rows, text="a" * length)


_XLSX_STRAY = '<row><c r="A1"><v>1</v></c></row><row><c r="CA1048576"><v>1</v></c></row>'
_ONE = '<table:table-cell office:value-type="float" office:value="1"/>'
_ODS_STRAY = (
    f"<table:table-row>{_ONE}</table:table-row>"
    '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
    f'<table:table-row><table:table-cell table:number-columns-repeated="79"/>{_ONE}'
    "</table:table-row>"
)
# A cell in the first corner, and one a million rows down and 80 columns across.
STRAYS = {
    "stray.xlsx": lambda file: xlsx(file, _XLSX_STRAY),
    "stray.ods": lambda file: ods(file, _ODS_STRAY),
}
