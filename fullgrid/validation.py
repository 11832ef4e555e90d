"""Pydantic models that refuse unknown keys, and their errors as one readable message."""

import os
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, ValidationError, model_validator

from fullgrid.errors import InputError, short, unknown


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and cls.model_config["extra"] == "forbid":
            for key in given:
                if key not in cls.model_fields:
                    raise unknown("key", key, cls.model_fields)
        return given


def as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple | None) else [given]


def as_setting(given: Any) -> Any:
    if isinstance(given, os.PathLike):
        return os.fspath(given)
    for value in given if isinstance(given, list) else [given]:
        if not isinstance(value, str | int | float | None):
            raise ValueError("should be a number, a text or a flat list of them")
    return given


Setting = Annotated[Any, PlainValidator(as_setting)]
Names = Annotated[list[str], BeforeValidator(as_list), Field(min_length=1)]
Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], given: Any, where: str = "") -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise explained(error, where) from None


def explained(error: ValidationError, where: str = "") -> InputError:
    """Name the first field at fault, and why."""
    first = error.errors()[0]
    # Members of a union appear in the location under their type's name, which means nothing to users.
    keys = [str(key) for key in first["loc"] if "[" not in str(key) and key not in ("str", "int", "float", "bool")]
    field = ".".join([where, *keys] if where else keys)
    if first["type"] == "value_error":
        reason = str(first["ctx"]["error"])
    elif first["type"] == "missing":
        reason = "is required"
    elif isinstance(first["input"], list | dict):
        reason = f"{first['msg']}, not a {type(first['input']).__name__}"
    else:
        reason = f"{first['msg']}, not {short(first['input'])!r}"
    return InputError(f"{field}: {reason}" if field else reason)
