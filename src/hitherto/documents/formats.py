"""A file's content as Markdown, by the ending of its name."""

import io
import re
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from hitherto.errors import HithertoError, InvalidInput, needs_extra

MAX_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 200_000_000
_NOT_CONTENT = "title, script, style, template, noscript, nav, svg, [role=navigation], a.headerlink"
# Help pages fold their answers away in accordions and tabs, and put each question in a button.
_CONTROLS = (
    "button:not([aria-expanded], [role=tab], :is(h1, h2, h3, h4, h5, h6, dt) *), "
    "[hidden]:not([hidden=until-found], [role=region], [role=tabpanel], [aria-labelledby])"
)
_BLOCKS = "details, summary, header, footer, aside, address, figure, legend, button"
"""Those that markdownify would join to the text beside them."""
_AROUND_CONTENT = "body > header, body > footer, body > aside, [role=banner], [role=contentinfo]"
_RST_MARK = r"""[=~^"'`#*+:._-]"""
_RST_TITLE = re.compile(
    rf"(?:\A|(?<=\n\n))(?P<over>{_RST_MARK}{{3,}}\n *)?(?P<title>\S.*)\n(?P<mark>{_RST_MARK})(?P=mark){{2,}} *$", re.M
)
_STARTS_MARKUP = re.compile(r"^( *)(?=#+ |```|~~~|[-=]+ *$)", re.M)


def _text(content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"line {line} is not UTF-8 text: save it as UTF-8") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InvalidInput(f"line {line} holds a NUL character: save it as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _restructured(content: bytes) -> str:
    """Only its section titles are converted. Docutils would drop whatever is inside Sphinx's directives."""
    levels: dict[tuple[bool, str], int] = {}

    def heading(found: re.Match[str]) -> str:
        # Each style of underline has the level at which it first appears.
        level = levels.setdefault((bool(found["over"]), found["mark"]), len(levels) + 1)
        return f"{'#' * min(level, 6)} {found['title']}"

    return _RST_TITLE.sub(heading, _text(content))


def _html(content: bytes | str) -> str:
    """The page's main part, without its menus."""
    with needs_extra("documents"):
        import lxml  # noqa: F401 - the parser, which ends `<li>a<li>b` where a browser does
        from bs4 import BeautifulSoup
        from markdownify import MarkdownConverter

    page = BeautifulSoup(content, "lxml")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    for tag in page.select(f"{_NOT_CONTENT}, {_AROUND_CONTENT}, {_CONTROLS}"):
        tag.extract()
    for tag in page.select(_BLOCKS):
        tag.name = "div"
    converter = MarkdownConverter(
        heading_style="atx", bullets="-", escape_underscores=False, escape_asterisks=False, table_infer_header=True
    )
    main = page.select_one("main, [role=main]") or page
    text = str(converter.convert_soup(main)).strip()
    return f"# {title}\n\n{text}" if text and title and not main.find("h1") else text


def _word(content: bytes) -> str:
    with needs_extra("documents"):
        import mammoth

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if (size := sum(each.file_size for each in archive.infolist())) > MAX_UNPACKED_BYTES:
            raise InvalidInput(f"it unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}")
    styles = "p[style-name='Title'] => h1:fresh"
    return _html(mammoth.convert_to_html(io.BytesIO(content), style_map=styles, convert_image=lambda image: []).value)


def _literal(text: str) -> str:
    """Escapes a line that Markdown would take for a heading or a fence, such as "# of tries"."""
    return _STARTS_MARKUP.sub(r"\1\\", text)


def _pdf(content: bytes) -> str:
    """A PDF marks no headings, so each page gets one, and a passage then says which page it is from."""
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(content))
    pages = [(number, _literal(page.extract_text().strip())) for number, page in enumerate(reader.pages, 1)]
    text = "\n\n".join(f"## Page {number}\n\n{text}" for number, text in pages if text)
    if not text:
        raise InvalidInput("it has no text: if it is a scan, run OCR on it first")
    title = " ".join(str(reader.metadata.title or "").split()) if reader.metadata else ""
    return f"# {title}\n\n{text}" if title else text


READERS: dict[str, Callable[[bytes], str]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".txt", ".text"), _text),
    ".rst": _restructured,
    **dict.fromkeys((".html", ".htm"), _html),
    ".docx": _word,
    ".pdf": _pdf,
}


def content_of(file: Path) -> bytes:
    try:
        if not file.is_file():
            raise InvalidInput(
                f"{file} is a folder: `sync` takes those" if file.is_dir() else f"there is no file {file}"
            )
        if (size := file.stat().st_size) > MAX_BYTES:
            raise InvalidInput(f"{file} has {size:,} bytes; the limit is {MAX_BYTES:,}")
        return file.read_bytes()
    except OSError as error:
        raise InvalidInput(f"{file}: {error.strerror}") from error


def read(file_name: str, content: bytes) -> str:
    """A file with any other ending is taken for text."""
    suffix = PurePosixPath(file_name).suffix.lower()
    if len(content) > MAX_BYTES:
        raise InvalidInput(f"{file_name} has {len(content):,} bytes; the limit is {MAX_BYTES:,}")
    try:
        text = READERS.get(suffix, _text)(content)
    except InvalidInput as error:
        known = "" if suffix in READERS else ", or as HTML, PDF or .docx"
        raise InvalidInput(f"{file_name}: {error}{known}") from error
    except HithertoError:
        raise
    except Exception as error:  # A parser raises what it likes on a damaged file.
        cause = str(error) or type(error).__name__
        raise InvalidInput(f"{file_name} cannot be read as a {suffix} file: {cause:.200}") from error
    if not text.strip():
        raise InvalidInput(f"{file_name} has no text")
    return text
