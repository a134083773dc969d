from django.urls import include, path
from drf_spectacular.renderers import OpenApiJsonRenderer2
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from api import views

router = SimpleRouter(trailing_slash=False)
router.register("books", views.BookViewSet)
router.register("authors", views.AuthorViewSet)
router.register("purchases", views.PurchaseViewSet)

urlpatterns = [
    path("", include(router.urls)),
    path("reports/sales", views.SalesReport.as_view()),
    path("openapi.json", SpectacularAPIView.as_view(renderer_classes=[OpenApiJsonRenderer2])),
]
handler404 = "api.errors.no_route"
