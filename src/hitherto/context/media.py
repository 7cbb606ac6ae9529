"""Images, documents and recordings: whether a provider would take one, and about how many tokens it costs.

A file that a provider refuses would fail every later request of its thread, so files are judged by their bytes.
"""

import base64
import io
import logging
import math
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from hitherto.log.parts import Image, Other, Part, Source
from hitherto.values import to_json

T = TypeVar("T")

IMAGE_TOKENS = 1_600
PAGE_TOKENS = 2_000
"""Providers send a PDF's page as its text and as an image."""
TOKENS_PER_SECOND = 32
"""Of audio. This is Gemini's rate, which is the highest."""

# Providers refuse a request past these, whatever its tokens.
MAX_IMAGES = 20
MAX_MEDIA_CHARS = 24_000_000
MAX_IMAGE_CHARS = 5 * 2**20
MAX_IMAGE_SIDE = 8_000

_MAX_PIXELS = 80_000_000
"""A larger image is not even decoded."""
_SENT_AS_IS = ("PNG", "JPEG", "GIF", "WEBP")
_CONVERTED = ("BMP", "TIFF", "AVIF")
_FILES = ("file", "input_audio", "input_file", "input_image", "document", "image", "audio_url", "video_url")
_MADE = ("computer_screenshot", "image_generation_call")
_CACHE_CHARS = 32_000_000

logger = logging.getLogger("hitherto")


def is_media(part: Part) -> bool:
    """An image, a document or a recording: its tokens are estimated, and it is dropped before text is."""
    return isinstance(part, Image) or (isinstance(part, Other) and bool(part.source) and part.label in _FILES + _MADE)


def media_chars(part: Part) -> int:
    if isinstance(part, Other) and part.source:
        return len(to_json(part.source.item))
    return len(part.url) if isinstance(part, Image) else 0


def _cached(read: Callable[[str], T]) -> Callable[[str], T]:
    """Memoise `read`, which every prompt calls again. Keys are hashes, so the files are not kept in memory."""
    results: dict[tuple[int, int], T] = {}
    chars = 0

    @wraps(read)
    def cached(data: str) -> T:
        nonlocal results, chars
        known, key = results, (len(data), hash(data))
        if key not in known:
            known[key] = result = read(data)
            chars += 200 + (len(result) if isinstance(result, str) else 0)
            if chars > _CACHE_CHARS:
                results, chars = {}, 0
        return known[key]

    return cached


def _decoded(data: str) -> bytes:
    try:
        return base64.b64decode(data.rpartition(",")[2] + "==", altchars="-_")
    except ValueError:
        return b""


def sendable_url(url: str) -> str | None:
    """An image's URL, with the right type and within providers' limits. None if it is no image."""
    if url.startswith(("http://", "https://")):
        return url
    fixed = _fixed_image(url) if url.startswith("data:") else None
    return url if fixed == "" else fixed


@_cached
def _fixed_image(url: str) -> str | None:
    """Empty if the image is fine as it is."""
    from PIL import Image as pillow
    from PIL import ImageOps

    data = _decoded(url)
    try:
        image: pillow.Image = pillow.open(io.BytesIO(data), formats=_SENT_AS_IS + _CONVERTED)
        if image.width * image.height > _MAX_PIXELS:
            return None
        image.load()
        kind = "JPEG" if image.format == "MPO" else image.format or ""  # Phones add a second picture to a JPEG.
        fixed = _data_url(kind, data)
        is_animated = kind != "JPEG" and getattr(image, "is_animated", False)
        is_small = max(image.size) <= MAX_IMAGE_SIDE and len(fixed) <= MAX_IMAGE_CHARS
        if kind in _SENT_AS_IS and is_small and not is_animated:
            return "" if fixed == url else fixed
        kind, side = "JPEG" if kind == "JPEG" else "PNG", MAX_IMAGE_SIDE // 2
        image = ImageOps.exif_transpose(image).convert("RGB" if kind == "JPEG" else "RGBA")
        while True:
            image.thumbnail((side, side))
            image.save(saved := io.BytesIO(), kind)
            if len(fixed := _data_url(kind, saved.getvalue())) <= MAX_IMAGE_CHARS:
                return fixed
            side = max(image.size) // 2
    except Exception as error:  # noqa: BLE001  Decoders raise many kinds, and each means that the file is damaged.
        logger.debug("an image cannot be read: %r", error)
        return None


def _data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind.lower()};base64,{base64.b64encode(data).decode()}"


def _file(source: Source | None) -> tuple[str, str] | None:
    """A file's media type, which may be empty, and its base64 data. None for one that is only linked."""
    match source.item if source else None:
        case {"source": {"type": "base64", "media_type": str(media_type), "data": str(data)}}:
            return media_type, data
        case {"input_audio": {"data": str(data)}}:
            return "audio/", data
        case {"file": {"file_data": str(data)}} | {"file_data": str(data)}:
            return data[5:100].partition(";")[0] if data.startswith("data:") else "", data
        case {"audio_url": str(data)} | {"audio_url": {"url": str(data)}} if data.startswith("data:"):
            return "audio/", data
    return None


def is_damaged(part: Other) -> bool:
    """Whether it is labelled as a PDF, and is none that can be opened."""
    file = _file(part.source)
    return file is not None and file[0] == "application/pdf" and not _pages(file[1])


def tokens(part: Part, count: Callable[[str], int]) -> int:
    """An estimate. `count` gives the tokens of a text."""
    if not isinstance(part, Other) or not part.source or part.label in _MADE:
        return IMAGE_TOKENS
    match part.source.item:
        case {"source": {"type": "text", "data": str()}} | {"data": {"type": "text"}}:
            return count(to_json(part.source.item))
    if not (file := _file(part.source)):
        return max(IMAGE_TOKENS, media_chars(part) // 4)
    media_type, data = file
    if media_type.startswith("audio/") and (seconds := _seconds(data)):
        return 100 + math.ceil(seconds * TOKENS_PER_SECOND)
    if media_type in ("application/pdf", "") and (pages := _pages(data)):
        return pages * PAGE_TOKENS
    return max(IMAGE_TOKENS, len(data) // 4)


@_cached
def _pages(data: str) -> int:
    from pypdf import PdfReader

    if b"%PDF-" not in (decoded := _decoded(data))[:1024]:
        return 0
    try:
        return len(PdfReader(io.BytesIO(decoded)).pages)
    except Exception as error:  # noqa: BLE001  As for images. A PDF that needs a password is refused too.
        logger.debug("a PDF cannot be read: %r", error)
        return 0


@_cached
def _seconds(data: str) -> float:
    from tinytag import TinyTag, TinyTagException

    try:
        return TinyTag.get(file_obj=io.BytesIO(_decoded(data)), tags=False).duration or 0
    except TinyTagException as error:
        logger.debug("a recording cannot be read: %r", error)
        return 0
