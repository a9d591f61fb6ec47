"""A request: a kernel's description and a platform."""

import json
from typing import Any

from aristotle.errors import InputError, quoted
from aristotle.kernel.description import FIELDS, read_description
from aristotle.kernel.fields import as_object
from aristotle.prediction.answer import Prediction
from aristotle.prediction.platforms import choose_platform
from aristotle.prediction.predictor import answer

REQUEST_FIELDS = (*FIELDS, "platform")
MAX_REQUEST_BYTES = 256 * 1024


def decode_request(data: bytes, source: str) -> dict[str, Any]:
    if len(data) > MAX_REQUEST_BYTES:
        raise InputError(source, f"is larger than {MAX_REQUEST_BYTES // 1024} KiB; write windows as loops")
    try:
        return as_object(json.loads(data, object_pairs_hook=_without_repeats), source, REQUEST_FIELDS)
    except RecursionError:
        raise InputError(source, "nests too deeply; a description nests five levels at most") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(source, f'is not JSON ({error}); it should look like {{"maps": ["MAP-408"]}}') from None


def _without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in members:
        if key in found:
            raise InputError(quoted(key)[1:-1], "is given twice in one object; keep one")
        found[key] = value
    return found


def answer_request(request: Any) -> Prediction:
    members = as_object(request, "request", REQUEST_FIELDS)
    known, why = choose_platform(members.pop("platform", None))
    described = read_description(members)
    return answer(described._replace(assumed=(why, *described.assumed)) if why else described, known)
