"""Sets a user's repository up. It never overwrites a file."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from perfsuite.catalog.catalog import read_catalog
from perfsuite.git.repository import Repository
from perfsuite.git.trees import open_tree
from perfsuite.model.archs import CPU, Platform, Target, platform_of
from perfsuite.paths import shipped, write_atomically
from perfsuite.settings.project import SETTINGS_FILE
from perfsuite.workflows.requirement import own_source

ASV_CONFIG = "asv.conf.json"
# Where the team's own asv suite has that name; asv takes this one with --config.
SECOND_ASV_CONFIG = "asv.perfsuite.json"
CI_FOLDER = ".github/perfsuite"
FLEET_FILE = f"{CI_FOLDER}/fleet.toml"
REQUIREMENTS_FILE = f"{CI_FOLDER}/requirements.txt"
WORKFLOWS_FOLDER = ".github/workflows"
PULL_REQUEST_WORKFLOW = f"{WORKFLOWS_FOLDER}/perfsuite-pr.yml"
_HOSTED_RUNNER = "ubuntu-latest"
_PLUGIN = ".perfsuite.benchmarks.plugin"
_TEMPLATES = Path(__file__).parent.parent / "templates"


@dataclass
class InitResult:
    asv_config: str
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)  # what CI still needs from the user


def init(root: Path) -> InitResult:
    result = InitResult(asv_config_name(root))
    archs = sorted(read_catalog(open_tree(Repository(root), None), Target.typical("")).archs)
    files = dict([*_asv_files(root, result.asv_config), *_ci_files(root, archs)])
    for name, content in files.items():
        path = root / name
        if path.exists() or path.is_symlink():
            result.kept.append(name)
        else:
            write_atomically(path, content)
            result.written.append(name)
    if FLEET_FILE in result.written:
        result.to_do.append(f"Name your runners in {FLEET_FILE}.")
    if REQUIREMENTS_FILE in result.written and files[REQUIREMENTS_FILE] == _template(
        REQUIREMENTS_FILE
    ):
        result.to_do.append(f"Say in {REQUIREMENTS_FILE} where CI gets perfsuite from.")
    return result


def asv_config_name(root: Path) -> str:
    existing = [path for path in (root / ASV_CONFIG, root / f"{ASV_CONFIG}c") if path.is_file()]
    is_foreign = any(_PLUGIN.encode() not in path.read_bytes() for path in existing)
    return SECOND_ASV_CONFIG if is_foreign else ASV_CONFIG


def _asv_files(root: Path, asv_config: str) -> Iterator[tuple[str, bytes]]:
    config = json.loads(shipped(ASV_CONFIG).read_bytes()) | {"project": root.name}
    yield asv_config, (json.dumps(config, indent=2) + "\n").encode()
    yield SETTINGS_FILE, _template(SETTINGS_FILE)


def _ci_files(root: Path, archs: list[str]) -> Iterator[tuple[str, bytes]]:
    for workflow in sorted(shipped("ci").glob("workflows/*.yml")):
        yield f"{WORKFLOWS_FOLDER}/{workflow.name}", workflow.read_bytes()
    yield f"{CI_FOLDER}/install.sh", (shipped("ci") / "install.sh").read_bytes()

    # Portable kernels name no card, so they start on a runner that every repository has.
    labels = {
        arch: _HOSTED_RUNNER if arch == CPU else f"perfsuite-{arch}-1" for arch in archs or [CPU]
    }
    lines = "".join(
        f"{_toml_key(arch)} = {json.dumps([label])}\n" for arch, label in labels.items()
    )
    yield FLEET_FILE, _template(FLEET_FILE) + lines.encode()

    source, line = own_source(), ""
    extra = "[nvidia]" if Platform.NVIDIA in map(platform_of, archs) else ""
    if source.url:
        line = f"perfsuite{extra} @ {source.url}\n"
    elif source.wheel and not (root / REQUIREMENTS_FILE).exists():
        yield f"{CI_FOLDER}/{source.wheel.name}", source.wheel.read_bytes()
        line = f"./{CI_FOLDER}/{source.wheel.name}{extra}\n"
    yield REQUIREMENTS_FILE, _template(REQUIREMENTS_FILE) + line.encode()


def _toml_key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else json.dumps(name)


def _template(path: str) -> bytes:
    return (_TEMPLATES / Path(path).name).read_bytes()
