"""The base of every group of settings."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


def _numbers(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_numbers, value))
    return float(value) if isinstance(value, str) and re.fullmatch(r"\d+\.?\d*[eE]\+?\d+", value) else value


class Settings(BaseModel):
    """Base of every group of settings: immutable, finite, and with no unknown key."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, values: Any) -> Any:
        """YAML reads a key without a value as None, and 1e3 as text."""
        if not isinstance(values, Mapping):
            return values
        fields = cls.model_fields
        return {
            key: value if key not in fields or key == "name" else _numbers(value)
            for key, value in values.items()
            if not (value is None and key in fields and isinstance(fields[key].default, BaseModel | dict | tuple))
        }
