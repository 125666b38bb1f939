"""Invoices and their payment."""
from decimal import Decimal

from .gateway import Gateway

MAX_RETRIES = 3
default_gateway = Gateway()


class Invoice(Document):
    currency = "EUR"

    def __init__(self, lines):
        self.lines = lines

    @cached_property
    def total(self) -> Decimal:
        return sum(round_cents(line.amount) for line in self.lines)

    async def pay(self, gateway: Gateway = default_gateway,
                  retries: int = MAX_RETRIES):
        amount = self.total
        for attempt in range(retries):
            if await gateway.charge(amount):
                return self.mark_paid()
        raise PaymentError(f"gave up on {self.number} after {retries} tries")


def round_cents(value):
    def quantum():
        return Decimal("0.01")
    return value.quantize(quantum())
