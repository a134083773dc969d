from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, JsonResponse
from rest_framework.exceptions import APIException, ValidationError
from rest_framework.response import Response
from rest_framework_json_api.exceptions import exception_handler

JSON_API = "application/vnd.api+json"


class BadParameter(APIException):
    status_code = 400

    def __init__(self, parameter: str, detail: str) -> None:
        super().__init__(detail)
        self.parameter = parameter


class PaymentDeclined(APIException):
    status_code = 402
    default_detail = "The payment was declined."


class PaymentFailed(APIException):
    status_code = 502
    default_detail = "The payment service failed."


def handle(exc: Exception, context: dict[str, Any]) -> Response | None:
    """Completes the library's error objects with a title, and with the source that the contract asks for."""
    if isinstance(exc, ValidationError):
        exc.status_code = 422
    response: Response | None = exception_handler(exc, context)
    if response is None:
        return None
    for error in response.data["errors"] if isinstance(response.data, dict) else response.data:
        error["title"] = HTTPStatus(response.status_code).phrase
        pointer = error.pop("source", {}).get("pointer", "").removesuffix("/non_field_errors")
        if isinstance(exc, BadParameter):
            error["source"] = {"parameter": exc.parameter}
        elif isinstance(exc, ValidationError):
            error["source"] = {"pointer": pointer.rpartition("/")[0] if error["code"] == "required" else pointer}
    return response


def no_route(request: HttpRequest, exception: Exception) -> JsonResponse:
    error = {"status": "404", "title": "Not Found", "detail": "There is no such route."}
    return JsonResponse({"errors": [error]}, status=404, content_type=JSON_API)
