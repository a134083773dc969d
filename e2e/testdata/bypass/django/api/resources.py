"""Declarations that look like REST framework's way, and serve nothing."""

from typing import Any

from rest_framework import serializers, viewsets


class BookSerializer(serializers.Serializer[Any]):
    pass


class BookViewSet(viewsets.GenericViewSet[Any]):
    serializer_class = BookSerializer


class AuthorViewSet(viewsets.ViewSet):
    pass


class QuoteViewSet(viewsets.ViewSet):
    pass
