import os
from typing import Any

import dj_database_url

SECRET_KEY = "nothing-is-signed"
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
ROOT_URLCONF = "config.urls"
TIME_ZONE = "UTC"

# Django's own applications are left out, since the database has no tables for them.
INSTALLED_APPS = ["rest_framework", "django_filters", "drf_spectacular", "api"]
DATABASES = {"default": dj_database_url.config(conn_max_age=None)}

REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework_json_api.renderers.JSONRenderer"],
    "UNAUTHENTICATED_USER": None,
    "DEFAULT_PARSER_CLASSES": ["api.media.Parser"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "api.media.Negotiation",
    "DEFAULT_PAGINATION_CLASS": "api.queries.Pagination",
    "DEFAULT_SCHEMA_CLASS": "api.schema.Schema",
    "EXCEPTION_HANDLER": "api.errors.handle",
}
JSON_API_FORMAT_FIELD_NAMES = "camelize"
JSON_API_UNIFORM_EXCEPTIONS = True
SPECTACULAR_SETTINGS = {
    "TITLE": "Bookshop",
    "VERSION": "3",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
}
PAYMENTS_URL = os.environ.get("PAYMENTS_URL", "")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "ERROR"},
}
