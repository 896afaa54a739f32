"""Self-contained HTML pages, from the templates beside this module."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from gapwatch import __version__
from gapwatch.render import text

FILTERS = {"number": lambda value: f"{value:,.0f}", "local_time": text.local_time}


@cache
def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("gapwatch.render"),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(FILTERS)
    templates.globals["version"] = __version__
    return templates


def render_page(name: str, /, **variables: object) -> str:
    """Fill `templates/<name>.html.j2`, which extends `page.html.j2`. Every value is escaped."""
    return text.printable(environment().get_template(f"{name}.html.j2").render(variables))
