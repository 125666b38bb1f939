<?php

namespace Shop\Orders;

interface Payable
{
    public function amount(): int;
}

enum Status: string
{
    case Paid = 'paid';
}

trait Logs
{
    protected function log(string $message): void {}
}

final class Checkout implements Payable
{
    use Logs;

    public const MAX_ITEMS = 20;
    private array $items = [];

    public function complete(Gateway $gateway): Receipt
    {
        $amount = $this->amount();
        $gateway?->charge(to_cents($amount));
        Audit::record(Status::Paid, self::MAX_ITEMS);
        return new Receipt($this->items);
    }
}

function to_cents(float $amount): int
{
    return (int) \Math\round($amount * 100);
}
