"""From a level of the sweep file to a step with every option resolved and checked."""

from collections.abc import Collection
from typing import Any

from fullgrid.datasets.augment.augmentations import AUGMENTATIONS
from fullgrid.datasets.variants import VARIANTS
from fullgrid.errors import InputError, about, listed, unknown
from fullgrid.records import ModelFiles, Step
from fullgrid.registry import FILE_SOURCE, MODEL_SOURCE, Entry
from fullgrid.search.planning.model_files import FileResolver
from fullgrid.search.planning.own_code import fingerprint
from fullgrid.sweep import Level
from fullgrid.trainables.families import ENCODER, MODELS
from fullgrid.validation import validated


def check_settings(keys: Collection[str], others: Collection[str] = ()) -> None:
    known = {
        key: None for family in MODELS.entries.values() for key in family.options.model_fields if key != "checkpoint"
    }
    for key in keys:
        if key not in known:
            raise unknown("key", key, [*others, *known])


def _step(name: str, entry: Entry, given: dict[str, Any], files: FileResolver) -> Step:
    options = validated(entry.options, given).model_dump(mode="json")
    for key, info in entry.options.model_fields.items():
        is_model, is_file = MODEL_SOURCE in info.metadata, FILE_SOURCE in info.metadata
        # A list may mix models with other names, which only its family's traits can tell apart.
        if (is_model or is_file) and not isinstance(options[key], list) and options[key] not in files.used:
            with about(key):
                absent = options[key] in (None, "none")
                options[key] = None if absent else (files.model if is_model else files.file)(options[key])
    return Step(name=name, options=options, code=fingerprint(entry))


def variant_step(level: Level, files: FileResolver) -> Step:
    return _step(level.name, VARIANTS[level.name], level.options, files)


def with_paths(step: Step, files: dict[str, ModelFiles]) -> Step:
    """A step that runs on the driver, with its files' paths in place of their references."""
    return step.located(lambda word: files[word].source if word in files else word)


def parts_of(level: Level, valid: Collection[str], kind: str) -> list[str]:
    """The names that a level such as `weights+oversample` joins."""
    names = [] if level.name == "none" else [name.strip() for name in level.name.split("+")]
    for name in names:
        if name not in valid:
            raise unknown(kind, name, ["none", *valid])
    return list(dict.fromkeys(names))


def plain_parts(level: Level, valid: Collection[str], kind: str) -> list[str]:
    for key in level.options:
        raise unknown("key", key, ["name", "label"])
    return parts_of(level, valid, kind)


def augmentation_steps(level: Level, files: FileResolver) -> list[Step]:
    """Each of a level's options goes to those of its augmentations that take it."""
    entries = {name: AUGMENTATIONS[name] for name in sorted(parts_of(level, AUGMENTATIONS.entries, "augmentation"))}
    known = [key for entry in entries.values() for key in entry.options.model_fields]
    for key in sorted(level.options.keys() - set(known)):
        raise unknown("key", key, ["name", "label", *known])
    return [
        _step(name, entry, {k: v for k, v in level.options.items() if k in entry.options.model_fields}, files)
        for name, entry in entries.items()
    ]


def model_step(level: Level, shared: dict[str, Any], files: FileResolver, training_posts: int) -> Step:
    """The level's own settings beat the `shared` ones of the grid and `training`, which beat the family's."""
    own = level.options
    name = level.name if level.name in MODELS.entries and level.name != ENCODER else ENCODER
    if name == ENCODER:
        revision = own.pop("revision", None)
        try:
            own["checkpoint"] = files.model(f"{level.name}@{revision}" if revision else level.name)
        except InputError as error:
            raise InputError(
                f"{error}. Registered models: {listed(n for n in MODELS.entries if n != ENCODER)}"
            ) from None
    family = MODELS[name]
    given = {key: value for key, value in shared.items() if key in family.options.model_fields} | own
    given = {key: None if key == "patience" and value == "none" else value for key, value in given.items()}
    return checked_model(name, family.traits.defaults(given, files, training_posts) | given, files)


def checked_model(name: str, given: dict[str, Any], files: FileResolver) -> Step:
    step = _step(name, MODELS[name], given, files)
    step.options = MODELS[name].traits.checked(step.options, files)
    return step
