"""Sets a user's repository up. It never overwrites a file."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from perfsuite.paths import shipped, write_atomically
from perfsuite.settings.project import SETTINGS_FILE

ASV_CONFIG = "asv.conf.json"
# Where the team's own asv suite has that name; asv takes this one with --config.
SECOND_ASV_CONFIG = "asv.perfsuite.json"
_PLUGIN = ".perfsuite.benchmarks.plugin"
_TEMPLATES = Path(__file__).parent.parent / "templates"


@dataclass
class InitResult:
    asv_config: str
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


def init(root: Path) -> InitResult:
    result = InitResult(asv_config_name(root))
    for name, content in _files(root, result.asv_config):
        path = root / name
        if path.exists() or path.is_symlink():
            result.kept.append(name)
        else:
            write_atomically(path, content)
            result.written.append(name)
    return result


def asv_config_name(root: Path) -> str:
    existing = [path for path in (root / ASV_CONFIG, root / f"{ASV_CONFIG}c") if path.is_file()]
    is_foreign = any(_PLUGIN.encode() not in path.read_bytes() for path in existing)
    return SECOND_ASV_CONFIG if is_foreign else ASV_CONFIG


def _files(root: Path, asv_config: str) -> Iterator[tuple[str, bytes]]:
    config = json.loads(shipped(ASV_CONFIG).read_bytes()) | {"project": root.name}
    yield asv_config, (json.dumps(config, indent=2) + "\n").encode()
    yield SETTINGS_FILE, (_TEMPLATES / SETTINGS_FILE).read_bytes()
