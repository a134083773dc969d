"""What the generated OpenAPI document cannot learn from the views."""

from http import HTTPStatus
from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular_jsonapi.schemas.openapi import JsonApiAutoSchema

from api.authentication import HEADER, CustomerHeader
from api.errors import JSON_API
from api.queries import filter_name

TEXT = {"type": "string"}
SOURCE = {"type": "object", "properties": {"parameter": TEXT, "pointer": TEXT}}
ERROR = {"type": "object", "properties": {"status": TEXT, "title": TEXT, "detail": TEXT, "source": SOURCE}}
ERRORS = {"type": "object", "required": ["errors"], "properties": {"errors": {"type": "array", "items": ERROR}}}

STATUSES = {"GET": [400, 406], "PATCH": [400, 406, 409, 415, 422], "POST": [400, 402, 403, 406, 409, 415, 422, 502]}


class Schema(JsonApiAutoSchema):
    def get_operation(self, path: str, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation: dict[str, Any] | None = super().get_operation(path, *args, **kwargs)
        if operation is None:
            return None
        for parameter in operation.get("parameters", []):
            if parameter["name"].startswith("filter["):
                parameter["name"] = filter_name(parameter["name"][len("filter[") : -1])
        statuses = STATUSES[self.method] + [401] * bool(self.view.authentication_classes) + [404] * ("{" in path)
        for status in sorted(statuses):
            operation["responses"][str(status)] = {
                "description": HTTPStatus(status).phrase,
                "content": {JSON_API: {"schema": ERRORS}},
            }
        return operation


class CustomerScheme(OpenApiAuthenticationExtension):
    target_class = CustomerHeader
    name = "customer"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "apiKey", "in": "header", "name": HEADER}
