"""The base of all settings, and validation that fails with one readable error."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tinypareto.errors import KeyPath, UserError, suggest


class Settings(BaseModel):
    """Frozen, validated values. A validator reports a fault by raising `ValueError`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, raw: Any) -> Any:
        if isinstance(raw, Mapping):
            refuse_unknown_keys(raw, cls.model_fields)
        return raw

    @classmethod
    def parse(cls, raw: object, key: KeyPath = ()) -> Self:
        """Validate what the user wrote under `key`."""
        try:
            return cls.model_validate(raw)
        except ValidationError as error:
            raise readable(error, key) from None


class UnknownKeyError(ValueError):
    def __init__(self, name: str, valid: Iterable[str]) -> None:
        super().__init__(f"unknown key '{name}'. {suggest(name, valid)}")
        self.name = name


def refuse_unknown_keys(raw: Mapping[Any, Any], valid: Iterable[str]) -> None:
    for name in raw:
        if name not in valid:
            raise UnknownKeyError(str(name), valid)


def readable(error: ValidationError, key: KeyPath) -> UserError:
    """The most telling of pydantic's errors. Of a union's branches, that is the one that got furthest."""
    worst = max(error.errors(), key=lambda found: (found["type"] == "value_error", len(found["loc"])))
    key = (*key, *worst["loc"])
    cause = worst.get("ctx", {}).get("error")
    if isinstance(cause, UnknownKeyError):
        return UserError(str(cause), (*key, cause.name))
    if cause is not None:
        return UserError(str(cause), key)
    if worst["type"] == "missing":
        return UserError(f"'{key[-1]}' is missing. Add it.", key)
    rule = "a mapping of keys to values" if worst["type"] in ("model_type", "dict_type") else worst["msg"]
    rule = rule.removeprefix("Input should be ").replace("valid tuple", "list")
    rule = f"It should be {rule}" if rule[0].islower() or rule[0] in "'0123456789" else rule
    return UserError(f"{worst['input']!r:.60} is not valid here. {rule}.", key)
