from datetime import date
from typing import Any

from django.db.models import F, QuerySet, Sum
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins
from rest_framework.exceptions import NotFound, ParseError, UnsupportedMediaType
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.views import APIView
from rest_framework.viewsets import ReadOnlyModelViewSet
from rest_framework_json_api.renderers import JSONRenderer

from api.authentication import HEADER, CustomerHeader
from api.errors import JSON_API, BadParameter
from api.media import CSVRenderer
from api.models import Author, Book, Purchase, PurchaseLine, is_id
from api.queries import BookFilters, Day, FilterBackend, Sorting, parameter
from api.serializers import AuthorSerializer, BookSerializer, PurchaseSerializer


class ResourceViewSet(ReadOnlyModelViewSet[Any]):
    http_method_names = ["get", "head", "post", "patch"]
    lookup_value_regex = "[^/]+"

    def get_object(self) -> Any:
        if not is_id(self.kwargs["pk"]):
            raise NotFound
        return super().get_object()

    def get_serializer(self, *args: Any, **kwargs: Any) -> BaseSerializer[Any]:
        if "data" in kwargs and not kwargs["data"]:  # no parser is asked about an empty body
            if not self.get_content_negotiator().select_parser(self.request, self.get_parsers()):
                raise UnsupportedMediaType(self.request.content_type)
            raise ParseError("The body is empty.")
        include = self.request.query_params.get("include")
        if include and include not in getattr(self.serializer_class, "included_serializers", {}):
            raise BadParameter("include", "That cannot be included.")
        return super().get_serializer(*args, **kwargs)


class BookViewSet(mixins.UpdateModelMixin, ResourceViewSet):
    queryset = Book.objects.prefetch_related("author__books")
    serializer_class = BookSerializer
    filter_backends = [FilterBackend, Sorting]
    filterset_class = BookFilters
    ordering_fields = ["title", "price_cents", "published_on"]


class AuthorViewSet(ResourceViewSet):
    queryset = Author.objects.prefetch_related("books")
    serializer_class = AuthorSerializer


@extend_schema(parameters=[OpenApiParameter(HEADER, int, OpenApiParameter.HEADER, required=True)])
class PurchaseViewSet(mixins.CreateModelMixin, ResourceViewSet):
    queryset = Purchase.objects.prefetch_related("lines__book")
    serializer_class = PurchaseSerializer
    authentication_classes = [CustomerHeader]
    permission_classes = [IsAuthenticated]

    def get_queryset(self) -> QuerySet[Purchase]:
        return super().get_queryset().filter(customer=self.request.user)

    def perform_create(self, serializer: BaseSerializer[Purchase]) -> None:
        serializer.save(customer=self.request.user)


class SalesReport(APIView):
    renderer_classes = [CSVRenderer]
    resource_name = "reports"

    @extend_schema(
        parameters=[OpenApiParameter(name, date, required=True) for name in ("from", "to")],
        responses={(200, "text/csv"): str},
    )
    def get(self, request: Request) -> Response:
        first, last = parameter(request, "from", Day()), parameter(request, "to", Day())
        if first > last:
            raise BadParameter("from", "from may not be after to.")
        rows = (
            PurchaseLine.objects.filter(purchase__created_at__date__range=(first, last))
            .values_list("book_id", "book__title")
            .annotate(copies=Sum("quantity"), revenue=Sum(F("quantity") * F("unit_price_cents")))
            .order_by("-revenue", "book__title", "book_id")
        )
        return Response([("bookId", "title", "copies", "revenueCents"), *rows])

    def handle_exception(self, exc: Exception) -> Response:
        self.renderer_classes = [JSONRenderer]
        self.request.accepted_renderer, self.request.accepted_media_type = JSONRenderer(), JSON_API
        return super().handle_exception(exc)
