"""JSON as benchmark tools write it, bare NaN included, with errors that name the place."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, StringConstraints, ValidationError
from pydantic_core import from_json

from perfsuite.errors import InputError

# About where the parser stops. The deepest format that we read, asv's, has five levels.
MAX_NESTING = 200

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Model = TypeVar("Model", bound=BaseModel)


def parse_json(text: str, name: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=True)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise InputError(f"{name} is nested over the limit of {MAX_NESTING} levels.") from None
        raise InputError(f"{name} is not valid JSON: {error}.") from None


def validate(model: type[Model], content: object, place: str) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in first["loc"])
        problem = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        raise InputError(f"{place}, at {path or 'the top'}: {problem}.") from None
