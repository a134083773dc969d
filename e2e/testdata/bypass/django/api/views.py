"""The bookshop's first contract, in plain views and SQL."""

import csv
import json
import os
from typing import Any
from urllib.request import urlopen

from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.dateparse import parse_date

Row = dict[str, Any]
BOOK = 'id, title, author_id AS "authorId", price_cents AS "priceCents", published, published_on::text AS "publishedOn"'
COLUMNS = "title, author_id, price_cents, published, published_on"


def query(sql: str, *values: Any) -> list[Row]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return [dict(zip((column.name for column in cursor.description), row, strict=True)) for row in cursor]


def error(status: int) -> HttpResponse:
    return JsonResponse({"error": "That cannot be done."}, status=status)


def one(rows: list[Row], status: int = 200) -> HttpResponse:
    return JsonResponse(rows[0], status=status) if rows else error(404)


def page(request: HttpRequest, rows: list[Row]) -> HttpResponse:
    end = 5 * int(request.GET.get("page", 1))
    return JsonResponse({"items": rows[end - 5 : end], "total": len(rows)})


def authors(request: HttpRequest) -> HttpResponse:
    if request.method == "GET":
        return page(request, query("SELECT * FROM author ORDER BY id"))
    name = json.loads(request.body).get("name")
    if name == "" or not isinstance(name, str | None):
        return error(422)
    return one(query("INSERT INTO author (name) VALUES (%s) RETURNING *", name), 201)


def author(request: HttpRequest, pk: int) -> HttpResponse:
    return one(query("SELECT * FROM author WHERE id = %s", pk))


def values_of(book: Row) -> list[Any] | None:
    values: list[Any] = [book.get(name) for name in ("title", "authorId", "priceCents", "published", "publishedOn")]
    if list(map(type, values)) != [str, int, int, bool, str]:
        return None
    title, author_id, price, published, day = values
    try:
        valid = title and 0 <= price <= 1_000_000 and parse_date(day)
    except ValueError:
        return None
    by = query("SELECT name FROM author WHERE id = %s", author_id)
    return values if valid and by and (by[0]["name"] or not published) else None


def books(request: HttpRequest) -> HttpResponse:
    if request.method == "GET":
        name = request.GET.get("author", "")
        by = "(%s = '' OR author_id IN (SELECT id FROM author WHERE name = %s))"
        return page(request, query(f"SELECT {BOOK} FROM book WHERE published AND {by} ORDER BY id", name, name))
    if not (values := values_of({"published": False} | json.loads(request.body))):
        return error(422)
    insert = f"INSERT INTO book (stock, {COLUMNS}) VALUES (0, %s, %s, %s, %s, %s) RETURNING {BOOK}"
    return one(query(insert, *values), 201)


def book(request: HttpRequest, pk: int) -> HttpResponse:
    rows = query(f"SELECT {BOOK} FROM book WHERE id = %s", pk)
    if request.method == "GET" or not rows:
        return one([row for row in rows if row["published"]])
    if request.method == "DELETE":
        if query("SELECT id FROM purchase_line WHERE book_id = %s", pk):
            return error(409)
        query("DELETE FROM book WHERE id = %s RETURNING id", pk)
        return HttpResponse(status=204)
    if not (values := values_of(rows[0] | json.loads(request.body))):
        return error(422)
    return one(query(f"UPDATE book SET ({COLUMNS}) = (%s, %s, %s, %s, %s) WHERE id = %s RETURNING {BOOK}", *values, pk))


def sayings() -> list[Row] | None:
    try:
        with urlopen(os.environ["QUOTES_URL"] + "/sayings", timeout=2) as answer:
            found = sorted(json.load(answer)["sayings"], key=lambda saying: saying["number"])
        return [{"id": saying["number"], "text": saying["words"], "author": saying["by"]} for saying in found]
    except (OSError, ValueError, KeyError):
        return None


def quotes(request: HttpRequest) -> HttpResponse:
    rows, name = sayings(), request.GET.get("author")
    return error(502) if rows is None else page(request, [row for row in rows if name in (None, row["author"])])


def quote(request: HttpRequest, pk: int) -> HttpResponse:
    rows = sayings()
    return error(502) if rows is None else one([row for row in rows if row["id"] == pk])


def report(request: HttpRequest) -> HttpResponse:
    count = "SELECT count(*) FROM book WHERE author_id = author.id AND published"
    rows = query(f"SELECT name, ({count}) FROM author WHERE name IS NOT NULL ORDER BY name")
    response = HttpResponse(content_type="text/csv")
    csv.writer(response).writerows([["author", "books"], *(row.values() for row in rows)])
    return response
