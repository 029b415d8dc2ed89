"""The JSON Schema of rule files, for editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from ..language.schema import RuleFile


class _WithoutTitles(GenerateJsonSchema):
    """A title would only repeat the key."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def rule_file_schema() -> dict[str, Any]:
    schema = RuleFile.model_json_schema(schema_generator=_WithoutTitles)
    return {"$schema": _WithoutTitles.schema_dialect} | schema
