"""A result as Jupyter shows it."""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any

from groundswell.present.figures.saving import develop, house_style


def card(findings: Iterable[str], draw: Callable[[], Any], details: str) -> str:
    """The main chart, the finding and the printed summary, legible in a dark theme too."""
    with house_style():
        picture = develop(draw(), details)
    # A notebook typesets whatever lies between dollar signs, unless told to leave it.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width: 44em; padding: 1em; '
        'background: white; color: #1c1f23; font-family: sans-serif; text-align: left">'
        f"<h3>{escape(picture.caption.title)}</h3>"
        f"<p>{escape(' '.join(findings))}</p>"
        f'<p style="color: #565d66">{escape(picture.caption.subtitle)}</p>{picture.svg}'
        f'<p style="color: #565d66; font-size: 85%">{escape(picture.caption.note)}</p>'
        "<details><summary>Model, data and checks</summary>"
        '<pre style="background: white; color: inherit; white-space: pre-wrap">'
        f"{escape(details)}</pre></details></div>"
    )
