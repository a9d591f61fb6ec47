"""The schemas of requests, with their limits and choices taken from the code that enforces them."""

from typing import Any, get_args

from aristotle.ir.catalogue import EMAPS, IMAPS
from aristotle.ir.description import MAX_ARGS, MAX_GRID_SIDE, MAX_GROUP_ITEMS, MAX_OPS, MAX_SCRATCH_BYTES
from aristotle.ir.element import ELEMENTS
from aristotle.ir.entries import MAX_ACCESSES, MAX_NESTING, MAX_RADIUS
from aristotle.ir.kernel import SCATTERED_SCRATCH, Mode, Space
from aristotle.ir.parse import MAX_CHARACTERS, NAME
from aristotle.ir.tree import Language

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
_NAME: Schema = {"type": "string", "pattern": f"^{NAME.pattern}$"}


def named(schema: str) -> Schema:
    return {"$ref": f"#/components/schemas/{schema}"}


def _whole(low: int, high: int) -> Schema:
    return {"type": "integer", "minimum": low, "maximum": high}


def listed(items: Schema, **more: Any) -> Schema:
    return {"type": "array", "items": items, **more}


def _request_part(required: list[str], **members: Schema) -> Schema:
    return {"type": "object", "properties": members, "required": required, "additionalProperties": False}


def _shape(largest: int, description: str) -> Schema:
    sizes = listed(_whole(1, largest), minItems=1, maxItems=3)
    return {
        "anyOf": [sizes, _whole(1, largest), {**TEXT, "examples": ["16x16"]}],
        "description": description,
    }


def request_schemas() -> dict[str, Schema]:
    expression = named("Expression")
    array = {"name": _NAME, "type": {"enum": list(ELEMENTS)}, "space": {"enum": get_args(Space)}}
    loop = [
        expression,
        listed(expression, minItems=2, maxItems=3),
        _request_part(["stop"], start=expression, stop=expression, step=expression),
    ]
    catalogued = {"type": ["string", "integer"], "examples": ["MAP-408"]}
    sizes = {"type": "object", "additionalProperties": _whole(-MAX_GRID_SIDE, MAX_GRID_SIDE), "maxProperties": MAX_ARGS}
    launch = {
        "platform": TEXT,
        "grid": _shape(MAX_GRID_SIDE, "Work-items in each dimension."),
        "group": _shape(MAX_GROUP_ITEMS, "The work-group's shape."),
        "blocks": _shape(MAX_GRID_SIDE, "The grid in groups, as CUDA counts it. In place of `grid`."),
        "block": _shape(MAX_GROUP_ITEMS, "CUDA's word for `group`."),
        "args": sizes,
        "best": {"type": "boolean", "description": "Asks for `best` in an answer for maps. Source always has it."},
    }
    return {
        "Expression": {
            "type": ["string", "integer"],
            "maxLength": MAX_CHARACTERS,
            "description": "In C, on integers.",
        },
        "PaperMap": _request_part(
            ["emap", "imap"],
            emap=_whole(1, len(EMAPS)),
            imap={"enum": [*IMAPS, *range(1, len(IMAPS) + 1)]},
            radius=_whole(0, MAX_RADIUS),
            **array,
        ),
        "Access": _request_part(
            ["index"],
            index=expression,
            loops={
                "type": "object",
                "additionalProperties": {"anyOf": loop},
                "maxProperties": MAX_NESTING,
                "description": "Outermost first: a count, [start, stop, step], or an object.",
            },
            mode={"enum": get_args(Mode)},
            guard=expression,
            extent=expression,
            **array,
        ),
        "MapsRequest": _request_part(
            ["maps"],
            maps=listed({"anyOf": [catalogued, named("PaperMap"), named("Access")]}, minItems=1, maxItems=MAX_ACCESSES),
            runtime_args={"anyOf": [{"type": "boolean"}, listed(_NAME)]},
            guard=expression,
            ops={"anyOf": [expression, _request_part([], plain=expression, special=expression)]},
            may_alias={"type": "boolean"},
            unrolled=listed(_NAME),
            operands=listed(_NAME),
            unsigned=listed(_NAME),
            scratch=_request_part(
                ["bytes"],
                bytes={"type": "integer", "minimum": 1, "maximum": MAX_SCRATCH_BYTES},
                accesses={
                    "type": "object",
                    "additionalProperties": {"type": "integer", "minimum": 0, "maximum": MAX_OPS},
                },
                **{key: {"type": "integer", "minimum": 0, "maximum": MAX_OPS} for key in SCATTERED_SCRATCH},
            ),
            **launch,
        ),
        "SourceRequest": _request_part(
            ["source"],
            source={**TEXT, "description": "A file of OpenCL, CUDA or HIP. It can include no file."},
            language={"enum": get_args(Language)},
            kernel={**TEXT, "description": "Needed if the source has several."},
            defines={"anyOf": [listed(TEXT), {"type": "object", "additionalProperties": expression}]},
            bins=_whole(1, MAX_GRID_SIDE) | {"description": "How many bins the data in an atomic's index picks from."},
            **launch,
        ),
        "Request": {"anyOf": [named("MapsRequest"), named("SourceRequest")]},
    }
