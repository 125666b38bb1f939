#include <memory>
#include <vector>

namespace net {

using Millis = std::chrono::milliseconds;

enum class Health { Good, Broken };

template <typename Conn>
class Pool : public Resource {
public:
    explicit Pool(Millis timeout);
    ~Pool() override { drain(); }
    Conn &acquire();
    bool operator==(const Pool &other) const { return this == &other; }

private:
    std::vector<std::unique_ptr<Conn>> idle_;
};

template <typename Conn>
Conn &Pool<Conn>::acquire() {
    if (idle_.empty()) {
        idle_.push_back(std::make_unique<Conn>(new Socket()));
    }
    auto health = detail::probe(*idle_.back());
    this->record(health);
    return *idle_.back();
}

Health worst(Health a, Health b) { return a == Health::Broken ? a : b; }

void tick() { Lock guard(mutex); }

}  // namespace net
