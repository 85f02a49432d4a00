#include "simulation/network.hpp"

#include "protocol/transport.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation {
namespace {

constexpr Duration retransmission_interval = 700ms;
constexpr std::size_t max_message_size = 16 << 20;

std::map<std::string, Listener*> listeners;
std::vector<const Host*> all_hosts;

const Host& host_named(const std::string& name_or_address) {
  return **std::ranges::find_if(all_hosts, [&](const Host* host) {
    return host->name == name_or_address || to_string(host->address) == name_or_address;
  });
}

bool can_talk(const Host& one, const Host& other) {
  return can_reach(one, other) && (&one == &other || (!one.is_control_blocked && !other.is_control_blocked));
}

// One direction of a connection. As with TCP, what cannot get through is late rather than lost.
struct Flow {
  const Host& from;
  const Host& to;
  std::deque<std::string> in_flight;  // An empty one is the end.
  std::string arrived;
  bool has_ended = false;
  io::Condition changed;
};

void deliver(const std::weak_ptr<Flow>& weak) {
  const auto flow = weak.lock();
  if (!flow) return;
  if (!can_talk(flow->from, flow->to)) return after(retransmission_interval, [weak] { deliver(weak); });
  flow->has_ended |= flow->in_flight.front().empty();
  flow->arrived += flow->in_flight.front();
  flow->in_flight.pop_front();
  flow->changed.notify_all();
}

class Connection final : public io::Stream {
 public:
  Connection(std::shared_ptr<Flow> in, const std::shared_ptr<Flow>& out) : in_(std::move(in)), out_(out) {}
  ~Connection() override { send(""); }

  Async<Result<std::string>> read() override {
    while (in_->arrived.empty() && !in_->has_ended) co_await in_->changed.wait();
    co_return std::exchange(in_->arrived, {});
  }

  Async<Result<>> write(std::string data) override {
    if (out_.expired() && in_->has_ended) co_return fail(ErrorKind::unavailable, "broken pipe");
    if (!data.empty()) send(std::move(data));
    co_return {};
  }

  void finish_writing() override { send(""); }
  HostPort local_address() const override { return {to_string(in_->to.address)}; }
  HostPort remote_address() const override { return {to_string(in_->from.address)}; }

 private:
  void send(std::string data) {
    const auto out = out_.lock();
    if (!out) return;
    out->in_flight.push_back(std::move(data));
    after(between(50us, &out->from == &out->to ? 1ms : 20ms), [weak = out_] { deliver(weak); });
  }

  std::shared_ptr<Flow> in_;
  std::weak_ptr<Flow> out_;
};

Failure refused(std::string_view name) { return fail(ErrorKind::unavailable, "connecting to {}: refused", name); }

Async<Result<protocol::Callee>> dial(const Host& caller) {
  co_await pause(1ms, 50ms);
  while (!can_talk(caller, *all_hosts.front())) co_await io::sleep_for(1s);
  const auto listener = listeners.find(Listener::manager);
  if (listener == listeners.end()) co_return refused(Listener::manager);
  co_return protocol::Callee{{listener->second->connect_from(caller), max_message_size},
                             all_hosts.front()->principal.node};
}

}  // namespace

bool can_reach(const Host& one, const Host& other) {
  return one.is_on && other.is_on && (&one == &other || (!one.is_cut_off && !other.is_cut_off));
}

Listener::Listener(std::string name, const Host& host) : name_(std::move(name)), host_(host) {
  listeners[name_] = this;
}

Listener::~Listener() { listeners.erase(name_); }

Async<Result<io::StreamPtr>> Listener::accept() {
  while (backlog_.empty()) co_await has_backlog_.wait();
  io::StreamPtr stream = std::move(backlog_.front());
  backlog_.pop_front();
  co_return stream;
}

io::StreamPtr Listener::connect_from(const Host& caller) {
  const auto there = std::make_shared<Flow>(Flow{caller, host_});
  const auto back = std::make_shared<Flow>(Flow{host_, caller});
  backlog_.push_back(std::make_unique<Connection>(there, back));
  has_backlog_.notify_all();
  return std::make_unique<Connection>(back, there);
}

void set_hosts(std::vector<const Host*> hosts) { all_hosts = std::move(hosts); }

}  // namespace shoal::simulation

namespace shoal {

Async<Result<io::StreamPtr>> io::connect_local(std::string path) {
  const auto listener = simulation::listeners.find(path);
  if (listener == simulation::listeners.end()) co_return simulation::refused(path);
  co_return listener->second->connect_from(listener->second->host());
}

Async<Result<io::StreamPtr>> io::connect_tcp(HostPort where, int /*max_segment*/) {
  co_return simulation::refused(where.host);
}

Async<Result<protocol::Caller>> protocol::accept_node(io::StreamPtr plain, Credentials /*credentials*/) {
  const Principal& principal = simulation::host_named(plain->remote_address().host).principal;
  co_return Caller{{std::move(plain), simulation::max_message_size}, principal};
}

Async<Result<protocol::Callee>> protocol::dial_manager(HostPort address, Credentials /*credentials*/) {
  return io::with_timeout(opening_timeout, "connecting", simulation::dial(simulation::host_named(address.host)));
}

}  // namespace shoal
