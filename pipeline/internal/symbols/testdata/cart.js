const { formatPrice } = require("./money");

export const TAX_RATE = 0.2;

export class Cart extends EventEmitter {
  #items = [];
  onChange = () => this.emit("change");

  add(item) {
    this.#items.push(item);
    this.onChange?.();
  }

  get total() {
    const net = sumPrices(this.#items);
    return net * (1 + TAX_RATE);
  }
}

function sumPrices(items) {
  return items.reduce((sum, item) => sum + item.price, 0);
}

const describe = (cart) => formatPrice(cart.total);

exports.restore = function (saved) {
  return Object.assign(new Cart(), ...saved);
};

export function Badge({ cart }) {
  return <Tooltip text={describe(cart)} />;
}

const Money = require("./money");
