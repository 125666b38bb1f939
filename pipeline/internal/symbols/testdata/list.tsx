import { useState } from "react";

interface Props {
  orders: Order[];
}

export function OrderList({ orders }: Props) {
  const [open, setOpen] = useState<string | null>(null);
  const toggle = (id: string) => setOpen(id === open ? null : id);
  return (
    <Panel title="Orders">
      {orders.map((order) => (
        <OrderRow key={order.id} onClick={() => toggle(order.id)} />
      ))}
    </Panel>
  );
}

const OrderRow: React.FC<RowProps> = ({ onClick }) => <li onClick={onClick} />;
