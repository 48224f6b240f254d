"""A manifest's `dtypes`, held against its operation."""

from collections.abc import Mapping

from perfsuite.catalog.location import Location
from perfsuite.errors import suggest
from perfsuite.ops.operation import Signature


def check_dtypes(location: Location, dtypes: Mapping[str, str], signature: Signature) -> None:
    tensors = signature.typed_tensors
    for name in dtypes:
        if name not in tensors:
            raise location.error(f"dtypes.{name}", f"no such tensor. {suggest(name, tensors)}")
    if missing := [name for name in tensors if name not in dtypes]:
        raise location.error("dtypes", f"give a type for {', '.join(missing)}")
