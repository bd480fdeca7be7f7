"""Rendering the offline HTML pages. Everything that is filled in is escaped."""

from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from unispace import __version__


def number(value: Any, digits: int = 3) -> str:
    """Empty for a missing value. Large values lose their decimals, and no zero has a sign."""
    if pd.isna(value):
        return ""
    return f"{value:z,.0f}" if abs(value) >= 1000 else f"{value:z.{digits}f}"


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("unispace.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    environment.tests["missing"] = pd.isna
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    return environment.get_template(template).render(version=__version__, **values)
