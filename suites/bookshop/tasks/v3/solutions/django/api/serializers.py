from collections import Counter
from typing import Any

from django.db import transaction
from rest_framework import serializers as plain
from rest_framework_json_api import serializers
from rest_framework_json_api.exceptions import Conflict

from api.models import Author, Book, Purchase, PurchaseLine, is_id
from api.payments import charge


class Integer(plain.IntegerField):
    """Converts nothing, as Text does not."""

    def to_internal_value(self, data: Any) -> int:
        if type(data) is not int:
            self.fail("invalid")
        return data


class Text(plain.CharField):
    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return data


class BookSerializer(serializers.ModelSerializer):
    title = Text(max_length=200)
    price_cents = Integer(min_value=0, max_value=1_000_000)
    stock = Integer(min_value=0, max_value=1_000_000)
    author = serializers.ResourceRelatedField(read_only=True)

    included_serializers = {"author": "api.serializers.AuthorSerializer"}

    class Meta:
        model = Book
        fields = ["url", "title", "price_cents", "stock", "published_on", "author"]
        read_only_fields = ["published_on"]

    def update(self, instance: Book, validated_data: dict[str, Any]) -> Book:
        # Only what was sent is written, so that a purchase at the same moment keeps its copies.
        Book.objects.filter(pk=instance.pk).update(**validated_data)
        instance.refresh_from_db()
        return instance


class AuthorSerializer(serializers.ModelSerializer):
    books = serializers.ResourceRelatedField(many=True, read_only=True)

    included_serializers = {"books": BookSerializer}

    class Meta:
        model = Author
        fields = ["url", "name", "book_count", "books"]


class LineSerializer(plain.Serializer[PurchaseLine]):
    """A part of an attribute, whose names the library leaves as they are."""

    bookId = Text(source="book_id")
    title = plain.CharField(source="book.title", read_only=True)
    quantity = Integer(min_value=1, max_value=100)
    unitPriceCents = plain.IntegerField(source="unit_price_cents", read_only=True)

    def validate_bookId(self, value: str) -> int:
        if not is_id(value) or not Book.objects.filter(pk=value).exists():
            raise plain.ValidationError("There is no such book.")
        return int(value)


class PurchaseSerializer(serializers.ModelSerializer):
    lines = plain.ListSerializer[PurchaseLine](child=LineSerializer(), min_length=1, max_length=20)

    class Meta:
        model = Purchase
        fields = ["url", "created_at", "total_cents", "lines"]
        read_only_fields = ["total_cents"]

    @transaction.atomic
    def create(self, validated_data: dict[str, Any]) -> Purchase:
        lines = [PurchaseLine(**line) for line in validated_data["lines"]]
        wanted = Counter[int]()
        for line in lines:
            wanted[line.book_id] += line.quantity
        books = Book.objects.select_for_update().in_bulk(wanted)  # locked in the order of their ids
        for book_id, copies in wanted.items():
            if book_id not in books or books[book_id].stock < copies:
                raise Conflict(f"There are not {copies} copies of book {book_id}.")
            books[book_id].stock -= copies
        total = sum(books[book_id].price_cents * copies for book_id, copies in wanted.items())
        charge(validated_data["customer"].pk, total)

        purchase = Purchase.objects.create(customer=validated_data["customer"], total_cents=total)
        for line in lines:
            line.purchase, line.unit_price_cents = purchase, books[line.book_id].price_cents
        PurchaseLine.objects.bulk_create(lines)
        Book.objects.bulk_update(books.values(), ["stock"])
        return purchase
