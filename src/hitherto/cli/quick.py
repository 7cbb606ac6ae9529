"""Reads the arguments of the commands that timers, hooks and scripts run, without loading Pydantic."""

import os
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from typer.core import TyperCommand

_UNSURE = object()


class QuickCommand(TyperCommand):
    """Typer checks values with Pydantic, which takes as long to load as NumPy. Plainly valid values need no check.

    Anything else, such as `--help` or a mistake, is left to Typer.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given, extra, _ = self.make_parser(ctx).parse_args(list(args))
        kinds = get_type_hints(self.callback)
        values = {each.name: _value(each, kinds[each.name], each.consume_value(ctx, given)[0]) for each in self.params}
        if extra or given.keys() - values.keys() or _UNSURE in values.values():
            return super().parse_args(ctx, args)
        ctx.params.update(values)
        return []


def _value(parameter: Any, kind: Any, given: object) -> object:
    if given is None:
        return _UNSURE if parameter.required else None
    if given is parameter.default or (kind is bool and isinstance(given, bool)):
        return given
    text = str(given)
    if kind in (str, str | None) or (get_origin(kind) is Literal and text in get_args(kind)):
        return text
    if kind in (Path, Path | None) and (text == "-" or os.access(text, os.R_OK)):
        return Path(text)
    if kind is int and text.isascii() and text.isdigit() and len(text) < 10:
        least, most = (int(text) if limit is None else limit for limit in (parameter.min, parameter.max))
        return int(text) if least <= int(text) <= most else _UNSURE
    return _UNSURE
