"""Self-contained HTML pages, from Jinja templates."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from gapwatch import __version__
from gapwatch.core import text

FILTERS = {"number": lambda value: f"{value:,.0f}", "local_time": text.local_time}


@cache
def environment(package: str) -> Environment:
    """Jinja, set up for a feature's `templates` folder and the shared one."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader("gapwatch.core"), PackageLoader(package)]),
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


def render_page(package: str, name: str, /, **variables: object) -> str:
    """Fill the package's `templates/<name>.html.j2`, which extends `page.html.j2`. Every value is escaped."""
    return text.printable(environment(package).get_template(f"{name}.html.j2").render(variables))
