package shop.stock;

import java.util.Map;

public class Inventory implements Auditable {
    public static final int MAX_RESERVED = 50;
    private final Map<Sku, Integer> counts;

    public Inventory(Map<Sku, Integer> counts) {
        this.counts = counts;
    }

    @Override
    public Reservation reserve(Sku sku, int wanted)
            throws OutOfStock {
        int available = available(sku);
        if (wanted > Math.min(available, MAX_RESERVED)) {
            throw new OutOfStock(sku);
        }
        counts.keySet().forEach(AuditLog::record);
        return new Reservation<>(sku, State.HELD);
    }

    private int available(Sku sku) {
        return counts.getOrDefault(sku, 0);
    }

    enum State { HELD, RELEASED }

    record Sku(String code) {}
}

interface Auditable {
    void audit();
}
