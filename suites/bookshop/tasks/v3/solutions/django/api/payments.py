import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from django.conf import settings

from api.errors import PaymentDeclined, PaymentFailed


def charge(customer_id: int, amount_cents: int) -> None:
    url = urlsplit(settings.PAYMENTS_URL + "/charges")
    body = json.dumps({"customerId": customer_id, "amountCents": amount_cents})
    try:
        with closing(HTTPConnection(url.netloc, timeout=2)) as connection:
            connection.request("POST", url.path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            status = json.load(response)["status"] if response.status == 200 else None
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        raise PaymentFailed from error
    if status != "approved":
        raise PaymentDeclined if status == "declined" else PaymentFailed
