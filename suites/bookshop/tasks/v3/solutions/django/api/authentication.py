from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from api.models import Customer, is_id

HEADER = "X-Customer-Id"


class CustomerHeader(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Customer, None] | None:
        claimed = request.headers.get(HEADER, "")
        customer = Customer.objects.filter(pk=claimed).first() if is_id(claimed) else None
        return (customer, None) if customer else None

    def authenticate_header(self, request: Request) -> str:
        return HEADER
