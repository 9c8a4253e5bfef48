"""Where the bundled data and templates are."""

from pathlib import Path


def bundled(*parts: str) -> Path:
    """The path of a bundled file, named from the repository's root: ("data", "kbneat")."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "_bundled"
    return (installed if installed.is_dir() else package.parent).joinpath(*parts)
