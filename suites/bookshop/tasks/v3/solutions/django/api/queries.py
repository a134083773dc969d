"""Query parameters: pages, filters and sorting."""

import re
from datetime import date
from typing import Any

import django_filters
from django import forms
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import QuerySet
from drf_spectacular_jsonapi.schemas.pagination import JsonApiPageNumberPagination
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework_json_api import filters
from rest_framework_json_api.django_filters import DjangoFilterBackend
from rest_framework_json_api.utils import format_field_name

from api.errors import BadParameter
from api.models import Book


class WholeNumber(forms.IntegerField):
    def to_python(self, value: Any) -> int | None:
        if value and not re.fullmatch(r"[0-9]+", value):
            raise ValidationError("Enter a whole number.")
        return super().to_python(value)


class Day(forms.DateField):
    def to_python(self, value: Any) -> date | None:
        if value and not re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", value):
            raise ValidationError("Enter a date as YYYY-MM-DD.")
        return super().to_python(value)


def parameter(request: Request, name: str, field: forms.Field) -> Any:
    try:
        return field.clean(request.query_params.get(name))
    except ValidationError as error:
        raise BadParameter(name, error.messages[0]) from error


class EndlessPaginator(Paginator):  # type: ignore[type-arg]
    """A page beyond the last is empty."""

    def validate_number(self, number: Any) -> int:
        return int(number)


class Pagination(JsonApiPageNumberPagination):
    django_paginator_class = EndlessPaginator
    numbers = WholeNumber(required=False, min_value=1, max_value=1_000_000)
    sizes = WholeNumber(required=False, min_value=1, max_value=50)

    def get_page_number(self, request: Request, paginator: EndlessPaginator) -> int:
        return parameter(request, self.page_query_param, self.numbers) or 1

    def get_page_size(self, request: Request) -> int:
        return parameter(request, self.page_size_query_param, self.sizes) or 10

    def get_paginated_response(self, data: Any) -> Response:
        response: Response = super().get_paginated_response(data)
        response.data["meta"] = {"total": self.page.paginator.count}
        return response

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        page: dict[str, Any] = super().get_paginated_response_schema(schema)
        page["properties"]["meta"] = {"type": "object", "properties": {"total": {"type": "integer"}}}
        return page

    def get_schema_operation_parameters(self, view: APIView) -> list[dict[str, Any]]:
        parameters: list[dict[str, Any]] = super().get_schema_operation_parameters(view)
        for described, field in zip(parameters, (self.numbers, self.sizes), strict=True):
            described["schema"] |= {"minimum": field.min_value, "maximum": field.max_value}
        return parameters


class PriceFilter(django_filters.NumberFilter):
    field_class = WholeNumber


class DayFilter(django_filters.DateFilter):
    field_class = Day


class BookFilters(django_filters.FilterSet):
    title = django_filters.CharFilter(lookup_expr="icontains", strip=False)
    author = django_filters.CharFilter("author__name", strip=False)
    min_price = PriceFilter("price_cents", "gte", max_value=1_000_000)
    max_price = PriceFilter("price_cents", "lte", max_value=1_000_000)
    published_from = DayFilter("published_on", "gte")
    published_to = DayFilter("published_on", "lte")
    in_stock = django_filters.ChoiceFilter(choices=[("true", "true"), ("false", "false")], method="by_stock")

    def by_stock(self, books: QuerySet[Book], name: str, value: str) -> QuerySet[Book]:
        return books.filter(stock__gt=0) if value == "true" else books.filter(stock=0)


def filter_name(name: str) -> str:
    return f"filter[{format_field_name(name)}]"


class FilterBackend(DjangoFilterBackend):
    """Passes over empty and unknown filters, and names the one at fault."""

    def get_filterset_kwargs(self, request: Request, queryset: QuerySet[Any], view: Any) -> dict[str, Any]:
        data = {name: request.query_params.get(filter_name(name)) for name in view.filterset_class.base_filters}
        return {"data": data, "queryset": queryset, "request": request, "filter_keys": []}

    def filter_queryset(self, request: Request, queryset: QuerySet[Any], view: APIView) -> Any:
        try:
            return super().filter_queryset(request, queryset, view)
        except exceptions.ValidationError as error:
            assert isinstance(error.detail, dict)
            name, messages = next(iter(error.detail.items()))
            raise BadParameter(filter_name(str(name)), " ".join(map(str, messages))) from error


class Sorting(filters.OrderingFilter):
    def get_ordering(self, request: Request, queryset: QuerySet[Any], view: Any) -> list[str]:
        allowed = {sign + format_field_name(name) for name in view.ordering_fields for sign in ("", "-")}
        if (sort := request.query_params.get("sort")) and not set(sort.split(",")) <= allowed:
            raise BadParameter("sort", f"Choose from {', '.join(sorted(allowed))}.")
        return [*(super().get_ordering(request, queryset, view) or []), "id"]
