"""The routes."""

from typing import Any

from flask import Flask, Response, jsonify, request
from flask.json.provider import DefaultJSONProvider
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound, RequestEntityTooLarge

from aristotle.errors import AristotleError, InputError
from aristotle.kernel.catalogue import CATALOGUE
from aristotle.prediction.platforms import known_platforms
from aristotle.prediction.request import MAX_REQUEST_BYTES, answer_request, decode_request
from aristotle.server.openapi import document


class _OrderedJSON(DefaultJSONProvider):
    sort_keys = False


def _error(status: int, field: str | None, message: str) -> tuple[Response, int]:
    return jsonify(error=message, field=field), status


def create_app() -> Flask:
    app = Flask("aristotle", static_folder=None)
    app.json = _OrderedJSON(app)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES

    @app.post("/predict")
    def predict() -> dict[str, Any]:
        # Whatever the Content-Type says, as `curl -d` calls JSON a form.
        return answer_request(decode_request(request.get_data(), "body")).to_dict()

    @app.get("/platforms")
    def platforms() -> list[dict[str, Any]]:
        return [known.summary() for known in known_platforms()]

    @app.get("/maps")
    def maps() -> list[dict[str, Any]]:
        return [entry.summary() for entry in CATALOGUE.values()]

    @app.get("/health")
    def health() -> dict[str, str]:
        return {"status": "ok"}

    app.get("/openapi.json")(document)

    @app.errorhandler(InputError)
    def bad_input(error: InputError) -> tuple[Response, int]:
        return _error(400, error.field, str(error))

    @app.errorhandler(AristotleError)
    def unusable_data(error: AristotleError) -> tuple[Response, int]:
        # The message has the server's paths in it, so it goes to the log.
        app.logger.error("%s", error)
        return _error(409, "platform", "platform: its stored data cannot be used; the server's log says why")

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[Response, int]:
        if isinstance(error, RequestEntityTooLarge):
            return _error(413, "body", f"body: is larger than {MAX_REQUEST_BYTES // 1024} KiB; write windows as loops")
        hint = " GET /openapi.json lists the routes." if isinstance(error, NotFound | MethodNotAllowed) else ""
        response, status = _error(error.code or 500, None, f"{error.name}.{hint}")
        if isinstance(error, MethodNotAllowed):
            response.allow.update(error.valid_methods or ())
        return response, status

    return app
