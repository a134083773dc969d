import re

from django.db import models


class Author(models.Model):
    id = models.AutoField(primary_key=True)
    name = models.TextField(null=True)

    class Meta:
        managed = False
        db_table = "author"
        ordering = ["id"]

    class JSONAPIMeta:
        resource_name = "authors"

    def book_count(self) -> int:
        return self.books.count()


class PublishedBooks(models.Manager["Book"]):
    """Hides drafts, from an author's books too. A foreign key still leads to one."""

    def get_queryset(self) -> models.QuerySet["Book"]:
        return super().get_queryset().filter(published=True)


class Book(models.Model):
    id = models.AutoField(primary_key=True)
    author = models.ForeignKey(Author, models.DO_NOTHING, related_name="books")
    title = models.TextField()
    price_cents = models.IntegerField()
    stock = models.IntegerField()
    published = models.BooleanField()
    published_on = models.DateField()

    objects = PublishedBooks()

    class Meta:
        managed = False
        db_table = "book"
        ordering = ["id"]

    class JSONAPIMeta:
        resource_name = "books"


class Customer(models.Model):
    id = models.AutoField(primary_key=True)
    name = models.TextField()

    is_authenticated = True

    class Meta:
        managed = False
        db_table = "customer"


class Purchase(models.Model):
    id = models.AutoField(primary_key=True)
    customer = models.ForeignKey(Customer, models.DO_NOTHING)
    created_at = models.DateTimeField(auto_now_add=True)
    total_cents = models.IntegerField()

    class Meta:
        managed = False
        db_table = "purchase"
        ordering = ["-created_at", "-id"]

    class JSONAPIMeta:
        resource_name = "purchases"


class PurchaseLine(models.Model):
    id = models.AutoField(primary_key=True)
    purchase = models.ForeignKey(Purchase, models.DO_NOTHING, related_name="lines")
    book = models.ForeignKey(Book, models.DO_NOTHING)
    quantity = models.IntegerField()
    unit_price_cents = models.IntegerField()

    class Meta:
        managed = False
        db_table = "purchase_line"
        ordering = ["id"]


def is_id(text: object) -> bool:
    """Tells an id as the API writes it from the other texts that int() would read."""
    return isinstance(text, str) and re.fullmatch(r"[1-9][0-9]{0,9}", text) is not None
