"""The kinds of value that a rule file's keys hold, and the abbreviations that they allow."""

from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from .code import Code
from .source import Text
from .yaml_tree import Items

_JSON_VALUES = ["string", "number", "boolean", "array"]


def _text(value: Any) -> Text:
    if value is None:
        raise ValueError("a value is missing here; for no value, write `none`")
    if not isinstance(value, Text):
        raise ValueError("expected text here; quote it if it has a comma, colon or bracket")
    return value


def _source(value: Any) -> Text:
    """YAML reads an unquoted `[1, 2]` as a list, which is also what the expression means."""
    if isinstance(value, Items):
        return Text.at(f"[{', '.join(map(_source, value))}]", value.position)
    return _text(value)


def wrapped(value: Any, key: str) -> Any:
    """A bare value as the mapping that it abbreviates."""
    return value if isinstance(value, dict) else {Text.at(key, _source(value).position): value}


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def short_for(key: str, long: Any) -> BeforeValidator:
    """Lets a bare expression stand for a mapping with this one key."""
    return BeforeValidator(lambda value: wrapped(value, key), long | Expression)


Word = Annotated[Text, PlainValidator(_text), WithJsonSchema({"type": ["string", "number"]})]
Expression = Annotated[
    Code,
    PlainValidator(lambda value: Code(_source(value))),
    WithJsonSchema({"type": _JSON_VALUES, "items": {"type": _JSON_VALUES}}),
]
Pattern = Annotated[
    Code,
    PlainValidator(lambda value: Code(_text(value), "pattern")),
    WithJsonSchema({"type": "string"}),
]
Bindings = dict[Word, Expression]
Words = Annotated[list[Word], BeforeValidator(listed, list[Word] | Word)]
Guards = Annotated[list[Expression], BeforeValidator(listed, list[Expression] | Expression)]
Clauses = Annotated[list[Pattern], BeforeValidator(listed, list[Pattern] | Pattern)]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_absent(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}

    def _needs_one_of(self, *keys: str) -> Self:
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"give exactly one of {', '.join(f'`{key}`' for key in keys)}")
        return self
