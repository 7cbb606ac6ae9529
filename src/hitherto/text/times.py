"""How a time is written for a model."""

from datetime import datetime


def when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}Z"
