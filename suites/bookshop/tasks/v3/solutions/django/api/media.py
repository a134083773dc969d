"""Which types are accepted and sent, and how a document and a table are read and written."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.request import parse_http_list

from django.utils.http import parse_header_parameters
from rest_framework.exceptions import NotAcceptable, ParseError, PermissionDenied
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework_json_api.parsers import JSONParser

from api.errors import JSON_API


class Negotiation(BaseContentNegotiation):
    """JSON:API's rules for parameters. Each route has one type to answer with."""

    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser | None:
        media_type, parameters = parse_header_parameters(request.content_type)
        return next((p for p in parsers if p.media_type == media_type and parameters.keys() <= {"profile"}), None)

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        accepted = map(parse_header_parameters, parse_http_list(request.headers.get("Accept", "")))
        plain = [parameters.keys() <= {"profile", "q"} for media_type, parameters in accepted if media_type == JSON_API]
        if plain and not any(plain):
            raise NotAcceptable
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


class Parser(JSONParser):
    def parse_data(self, result: Any, parser_context: dict[str, Any]) -> Any:
        method = parser_context["request"].method
        data = result.get("data") if isinstance(result, dict) else None
        if not isinstance(data, dict) or not isinstance(data.get("type"), str):
            raise ParseError("data must be an object, with type as text.")
        if method == "PATCH" and not isinstance(data.get("id"), str):
            raise ParseError("data.id must be text.")
        if not isinstance(data.get("attributes", {}), dict):
            raise ParseError("data.attributes must be an object.")
        # Otherwise price_cents would pass for priceCents.
        attributes = {name: value for name, value in data.get("attributes", {}).items() if "_" not in name}
        parsed = super().parse_data({"data": data | {"attributes": attributes, "relationships": {}}}, parser_context)
        if method == "POST" and "id" in data:
            raise PermissionDenied("The server chooses the id.")
        return parsed


class CSVRenderer(BaseRenderer):
    media_type = "text/csv"
    format = "csv"

    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Mapping[str, Any] | None = None
    ) -> str:
        text = io.StringIO()
        csv.writer(text).writerows(data)
        return text.getvalue()
