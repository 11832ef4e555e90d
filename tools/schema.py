"""The sweep file's JSON schema: pydantic's, with the short forms that the file also takes and the registered names."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from fullgrid import Sweep
from fullgrid.datasets.assembly import BALANCING
from fullgrid.datasets.augment.augmentations import AUGMENTATIONS
from fullgrid.datasets.cleaning import STEPS
from fullgrid.datasets.reading.presets import PRESETS
from fullgrid.datasets.variants import VARIANTS
from fullgrid.registry import Registry
from fullgrid.scoring.metrics import METRICS
from fullgrid.sweep import Range
from fullgrid.trainables.families import ENCODER, MODELS

Schema = dict[str, Any]


def built_in(registry: Registry[Any]) -> dict[str, type[BaseModel]]:
    return {name: entry.options for name, entry in registry.entries.items() if entry.built_in}


def _options(models: Iterable[type[BaseModel]]) -> Schema:
    """Only their names are offered: a setting's type and default depend on the model."""
    return {key: {} for model in models for key in model.model_fields if key != "checkpoint"}


def _loosened(schema: Any) -> Any:
    """One item stands for a list of one, and a number for its text."""
    if isinstance(schema, list):
        return [_loosened(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: _loosened(x) for key, x in schema.items() if not (key == "title" and isinstance(x, str))}
    if schema.get("type") == "array":
        return {"anyOf": [schema, schema.get("items", {})]}
    return schema | {"type": ["string", "number"]} if schema.get("type") == "string" else schema


def _level(names: Iterable[str], keys: Schema) -> Schema:
    name = {"type": ["string", "null"], "examples": list(names)}
    properties = keys | {"name": name, "label": {"type": ["string", "number"]}}
    level = {"anyOf": [name, {"type": "object", "properties": properties, "required": ["name"]}]}
    return {"anyOf": [level, {"type": "array", "items": level, "minItems": 1}]}


def sweep_schema() -> Schema:
    schema = _loosened(Sweep.model_json_schema())
    kinds, keys, settings = schema["$defs"], schema["properties"], _options(built_in(MODELS).values())
    data = {"anyOf": [{"type": "string"}, {"$ref": "#/$defs/Data"}]}
    del kinds["Level"], kinds["ModelLevel"]
    kinds["Grid"]["properties"] = settings | {
        "dataset": _level(built_in(VARIANTS), _options(built_in(VARIANTS).values())),
        "model": _level(
            (name for name in built_in(MODELS) if name != ENCODER),
            settings | {"revision": {}, "resources": {"$ref": "#/$defs/Resources"}},
        ),
        "augmentation": _level(["none", *built_in(AUGMENTATIONS)], _options(built_in(AUGMENTATIONS).values())),
        "balancing": _level(["none", *BALANCING, "+".join(BALANCING)], {}),
        "cleaning": _level(["none", *STEPS], {}),
    }
    kinds["Data"]["properties"] |= dict.fromkeys(["validation", "test"], data)
    kinds["Data"]["properties"]["preset"]["examples"] = list(PRESETS)
    dimension = {"anyOf": [{"type": "array"}, _loosened(Range.model_json_schema())]}
    kinds["Tune"]["properties"]["space"] |= {"properties": dict.fromkeys(settings, dimension)}
    keys["data"], keys["tests"]["additionalProperties"], keys["training"]["properties"] = data, data, settings
    keys["metric"]["examples"] = list(METRICS)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A fullgrid sweep file"} | schema
