"""Real images, documents and recordings."""

import base64
import io
import random
import wave

from PIL import Image
from pypdf import PdfWriter


def image(width=40, height=40, kind="PNG", seed=0):
    """Noise, so it takes about three bytes a pixel."""
    Image.frombytes("RGB", (width, height), random.Random(seed).randbytes(3 * width * height)).save(
        saved := io.BytesIO(), kind
    )
    return saved.getvalue()


def pdf(pages=1, padding=0):
    writer = PdfWriter()
    for _ in range(pages):
        writer.add_blank_page(595, 842)
    writer.add_attachment("font", random.Random(0).randbytes(padding))
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def recording(seconds):
    with wave.open(saved := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000 * seconds))
    return saved.getvalue()


def encoded(data):
    return base64.b64encode(data).decode()


def data_url(data, media_type="image/png"):
    return f"data:{media_type};base64,{encoded(data)}"
