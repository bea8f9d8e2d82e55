"""What a report prints so that a reader can make it again, from the folder that holds the data.

Files go by their bare names, since a local path may name its owner or their project.
"""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

_SHELL_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\\.|\S)+""")


def bare_names(paths: Sequence[str]) -> dict[str, str]:
    """Each path's file name, with just enough of its folders to tell it from the others."""
    parts = {path: Path(path).expanduser().absolute().parts for path in paths}
    names = {}
    for path, own in parts.items():
        others = set(parts.values()) - {own}
        depth = next(n for n in range(1, len(own) + 1) if all(own[-n:] != o[-n:] for o in others))
        names[path] = "/".join(own[-depth:]) if Path(path).name not in ("", "..") else "."
    return names


def _is_path(text: Any) -> bool:
    return isinstance(text, str) and bool(text) and os.path.exists(os.path.expanduser(text))


def bare_command(command: str) -> str:
    """A shell command without its folders. Its other words stay as they were typed."""
    words = _SHELL_WORD.findall(command)
    paths = {}
    for k, word in enumerate(words):
        flag = re.match(r"(--[\w-]+=)?", word)[0]  # type: ignore[index]
        with suppress(ValueError):  # An open quote.
            (value,) = shlex.split(word.removeprefix(flag))
            if _is_path(value) or flag == "--out=" or words[k - 1] == "--out":
                paths[k] = flag, value
    names = bare_names([value for _, value in paths.values()])
    for k, (flag, value) in paths.items():
        words[k] = flag + shlex.quote("./" * names[value].startswith("-") + names[value])
    # A file name that is not valid text reaches Python as lone surrogates.
    return " ".join(words).encode(errors="backslashreplace").decode()


def with_flags(command: str, flags: Mapping[str, Sequence[str]]) -> str:
    """A command in which each flag has these values, in place of any that it had."""
    words = _SHELL_WORD.findall(command)
    for flag, values in flags.items():
        while flag in words:
            del words[words.index(flag) : words.index(flag) + 2]
        words += [word for value in values for word in (flag, shlex.quote(value))]
    return " ".join(words)


def python_call(
    name: str, function: str, arguments: Sequence[str], options: Mapping[str, str]
) -> str:
    """The source of a call, from that of its parts. A long one has a line for each."""
    parts = [*arguments, *(f"{option}={value}" for option, value in options.items())]
    line = f"{name} = {function}({', '.join(parts)})"
    if len(line) <= 80:
        return line
    return f"{name} = {function}(\n" + "".join(f"    {part},\n" for part in parts) + ")"


class Script:
    """The Python that does what a command did. It is written by making the calls through it."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._named: list[tuple[Any, str]] = []

    def call(
        self, name: str, function: Callable[..., Any], /, *arguments: Any, **options: Any
    ) -> Any:
        """Call one of the library's functions, or an earlier result's method."""
        result = function(*arguments, **options)
        self.note(name, result, function, *arguments, **options)
        return result

    def note(
        self, name: str, result: Any, function: Any, /, *arguments: Any, **options: Any
    ) -> None:
        """Write down a call that gives this result."""
        owner = self._source(function.__self__) if hasattr(function, "__self__") else "gs"
        given = {k: self._source(v) for k, v in options.items() if not _is_nothing(v)}
        callee, values = f"{owner}.{function.__name__}", [*map(self._source, arguments)]
        self._lines.append(python_call(name, callee, values, given))
        self._named.append((result, name))

    def _source(self, value: Any) -> str:
        if names := [name for result, name in self._named if result is value]:
            return names[-1]
        values = value if isinstance(value, list) else [value]
        if values and all(map(_is_path, values)):
            bare = [*map(bare_names(values).__getitem__, values)]
            return repr(bare if isinstance(value, list) else bare[0])
        return repr(value)

    def __str__(self) -> str:
        return "\n".join(["import groundswell as gs\n", *self._lines])


def _is_nothing(value: Any) -> bool:
    return value is None or (isinstance(value, dict) and not value)
