from django.urls import include, path
from rest_framework.routers import SimpleRouter

from api import resources, views

router = SimpleRouter(trailing_slash=False)
router.register("authors", resources.AuthorViewSet, "author")
router.register("books", resources.BookViewSet, "book")
router.register("quotes", resources.QuoteViewSet, "quote")

urlpatterns = [
    path("authors", views.authors),
    path("authors/<int:pk>", views.author),
    path("books", views.books),
    path("books/<int:pk>", views.book),
    path("quotes", views.quotes),
    path("quotes/<int:pk>", views.quote),
    path("reports/authors", views.report),
    path("", include(router.urls)),
]
