"""Writes docs/settings.md from the settings' own types, defaults and docstrings: `make docs`."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from diatlas.analyses import ANALYSES
from diatlas.models.sensitivity.settings import SensitivitySettings
from diatlas.records.study import DataStudy
from diatlas.settings import Settings

Schema = dict[str, Any]
PAGE = Path(__file__).with_name("settings.md")
OPENING = """# Settings

<!-- `make docs` writes this page from the code. Change a setting's docstring, not this file. -->

The server's settings are environment variables. The data's and the analyses' are keys of
[the study file](study-file.md), and of [`--set`](commands.md#settings). Where no default is shown, a setting
is unset or empty, or the data decide it.
"""
KINDS = {"string": "text", "integer": "whole number", "boolean": "`true` or `false`"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def page() -> str:
    environment = Settings.model_json_schema()
    for field in environment["properties"].values():
        if field.get("type") == "array":  # a variable holds a list as text
            field.update(type="string", default=",".join(field["default"]) or None)
    variables = (
        (f"DIATLAS_{key.upper()}", kind, default.replace('"', ""), meaning)
        for key, kind, default, meaning in rows(environment)
    )
    parts = [OPENING, "## Environment\n", table(variables)]
    data = DataStudy.model_json_schema()
    for name, field in data["properties"].items():
        listed = by_name(field)
        section = resolved(listed or field, data) | {"$defs": data["$defs"]}
        parts += [f"## `[{name}{'.NAME' if listed else ''}]`\n", table(rows(section))]
    for name, analysis in ANALYSES.items():
        keys = table(rows(analysis.settings.model_json_schema()))
        parts += [f"## `[{name}]`\n", f"See [{analysis.title}]({name}.md).\n", keys]
        for preset, values in analysis.presets.items():
            parts.append(
                f"`--preset {preset}` sets {', '.join(f'`{each}`' for each in assignments(values))}.\n"
            )
    keys = table(rows(SensitivitySettings.model_json_schema()))
    parts += ["## `[sensitivity]`\n", "See [Sensitivity](sensitivity.md).\n", keys]
    return "\n".join(parts)


def rows(model: Schema, prefix: str = "") -> Iterator[tuple[str, ...]]:
    for key, field in model["properties"].items():
        default = field.get("default")
        shown = "" if default in (None, [], {}) or isinstance(default, dict) else f"`{toml(default)}`"
        if not field.get("description"):
            raise ValueError(f"{model['title']}.{key} has no docstring")
        yield prefix + key, values(field, model), shown, " ".join(field["description"].split())
        if "properties" in (inner := resolved(field, model)):
            yield from rows(inner | {"$defs": model["$defs"]}, f"{prefix}{key}.")
        elif "properties" in (inner := resolved(by_name(field), model)):
            yield from rows(inner | {"$defs": model["$defs"]}, f"{prefix}{key}.NAME.")


def resolved(field: Schema, model: Schema) -> Schema:
    return model["$defs"][field["$ref"].rpartition("/")[2]] if "$ref" in field else field


def by_name(field: Schema) -> Schema:
    """What a table holds under names of the user's own, if it is such a table."""
    return field.get("additionalProperties") or next(iter(field.get("patternProperties", {}).values()), {})


def values(field: Schema, model: Schema) -> str:
    field = resolved(field, model)
    if "anyOf" in field:
        members = [each for each in field["anyOf"] if each.get("type") != "null"]
        return values(members[0], model) if len(members) == 1 else "several kinds"
    if "enum" in field or "const" in field:
        return ", ".join(f"`{choice}`" for choice in field.get("enum") or [field["const"]])
    if "properties" in field:
        return f"table of {', '.join(f'`{key}`' for key in field['properties'])}"
    if field["type"] == "object":
        return f"by name: {values(by_name(field), model)}"
    if field["type"] == "array":
        most = f" of up to {field['maxItems']}" if "maxItems" in field else ""
        return f"list{most}: {values(field.get('items') or field['prefixItems'][0], model)}"
    kind = field["format"] if field.get("format") in ("date", "time", "path") else field["type"]
    bounds = [f"{sign} {field[key]:,}".removesuffix(".0") for key, sign in BOUNDS.items() if key in field]
    return f"{KINDS.get(kind, kind)} {' and '.join(bounds)}".strip()


def toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def assignments(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from assignments(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {toml(value)}"


def table(lines: Iterator[tuple[str, ...]]) -> str:
    body = "".join(f"| `{key}` | {' | '.join(cells)} |\n" for key, *cells in lines)
    return f"| Setting | Values | Default | Meaning |\n|---|---|---|---|\n{body}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
