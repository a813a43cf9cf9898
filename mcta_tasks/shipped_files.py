"""Where `dags/`, `plugins/`, `expectations/` and `sql/` are, in a wheel or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
