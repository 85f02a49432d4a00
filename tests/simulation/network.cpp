#include "simulation/network.hpp"

#include <deque>

#include "network/host.hpp"
#include "simulation/old_release.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation {
namespace {

constexpr Duration retransmission_interval = 700ms;
// It is constant, so that what a process writes to two local sockets at once also arrives at once.
constexpr Duration local_latency = 100us;
constexpr Duration slow_link_latency = 150ms;
constexpr Duration slow_link_time_per_byte = 4us;  // 2 Mbit/s.
constexpr std::size_t slow_link_segment_size = 16 << 10;
constexpr Duration send_buffer_time = 500ms;  // A write waits while a slow link has more than this to send.
constexpr std::string_view loopback = "127.0.0.1";

bool can_talk(const Host& one, const Host& other) {
  return can_reach(one, other) && (&one == &other || (!one.is_control_blocked && !other.is_control_blocked));
}

bool is_slow(const Host& one, const Host& other) {
  return &one != &other && (one.has_slow_link || other.has_slow_link);
}

Duration latency(const Host& one, const Host& other) {
  if (&one == &other) return local_latency;
  return between(50us, 20ms) + (is_slow(one, other) ? slow_link_latency : 0s);
}

// One direction of a connection. As with TCP, what cannot get through is late rather than lost.
struct Flow {
  Host& from;
  Host& to;
  Instant busy_until;                 // When a slow link will have taken all that was written.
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
  // The addresses are empty for a local socket.
  Connection(std::shared_ptr<Flow> in, const std::shared_ptr<Flow>& out, std::string local, std::string remote)
      : in_(std::move(in)), out_(out), local_(std::move(local)), remote_(std::move(remote)) {}
  ~Connection() override { send(""); }

  Async<Result<std::string>> read() override {
    while (in_->arrived.empty() && !in_->has_ended) co_await in_->changed.wait();
    co_return std::exchange(in_->arrived, {});
  }

  Async<Result<>> write(std::string data) override {
    if (out_.expired() && in_->has_ended) co_return fail(ErrorKind::unavailable, "broken pipe");
    if (!remote_.empty() && (in_->from.runs_old_release || in_->to.runs_old_release)) data = as_old_frames(data);
    const std::size_t segment_size = is_slow(in_->from, in_->to) ? slow_link_segment_size : data.size();
    for (std::size_t sent = 0; sent < data.size(); sent += segment_size) send(data.substr(sent, segment_size));
    const Duration backlog = out_.expired() ? 0s : out_.lock()->busy_until - true_time();
    if (backlog > send_buffer_time) co_await io::sleep_for(backlog - send_buffer_time);
    co_return {};
  }

  void finish_writing() override { send(""); }
  HostPort local_address() const override { return {local_}; }
  HostPort remote_address() const override { return {remote_}; }

 private:
  void send(std::string data) {
    const auto out = out_.lock();
    if (!out) return;
    out->busy_until = std::max(out->busy_until, true_time());
    if (is_slow(out->from, out->to)) out->busy_until += slow_link_time_per_byte * static_cast<int>(data.size());
    out->in_flight.push_back(std::move(data));
    const HostScope receiver{out->to};
    after(out->busy_until - true_time() + latency(out->from, out->to), [weak = out_] { deliver(weak); });
  }

  std::shared_ptr<Flow> in_;
  std::weak_ptr<Flow> out_;
  std::string local_;
  std::string remote_;
};

class Listener;
using Listeners = std::map<std::string, Listener*>;  // By a socket's path, or by HOST:PORT.

class Listener final : public io::Listener {
 public:
  explicit Listener(std::string name) : name_(std::move(name)) { seed_local<Listeners>()[name_] = this; }
  ~Listener() override { seed_local<Listeners>().erase(name_); }

  Async<Result<io::StreamPtr>> accept() override {
    while (backlog_.empty()) co_await has_backlog_.wait();
    io::StreamPtr stream = std::move(backlog_.front());
    backlog_.pop_front();
    co_return stream;
  }

  HostPort address() const override { return HostPort::parse(name_).value_or(HostPort{}); }

  // The caller's end of a new connection.
  io::StreamPtr connect(const std::string& source, const std::string& destination) {
    const auto there = std::make_shared<Flow>(Flow{this_host(), host_});
    const auto back = std::make_shared<Flow>(Flow{host_, this_host()});
    backlog_.push_back(std::make_unique<Connection>(there, back, destination, source));
    const HostScope receiver{host_};
    has_backlog_.notify_all();
    return std::make_unique<Connection>(back, there, source, destination);
  }

 private:
  std::string name_;
  Host& host_ = this_host();
  std::deque<io::StreamPtr> backlog_;
  io::Condition has_backlog_;
};

std::string listener_name(const Host& host, std::uint16_t port) { return fmt::format("{}:{}", host.address, port); }

Result<io::ListenerPtr> listen_at(const std::string& name) {
  if (seed_local<Listeners>().contains(name)) return fail(ErrorKind::conflict, "the address is in use");
  return std::make_unique<Listener>(name);
}

Result<io::StreamPtr> connect_to(const std::string& name, const std::string& source, const std::string& destination) {
  const auto listener = seed_local<Listeners>().find(name);
  if (listener == seed_local<Listeners>().end()) return fail(ErrorKind::unavailable, "the connection was refused");
  return listener->second->connect(source, destination);
}

Async<Result<io::StreamPtr>> connect_over_tcp(HostPort where) {
  const Host& caller = this_host();
  const bool is_loopback = where.host == loopback;
  const Host* callee = is_loopback ? &caller : find_host(must(Ipv4::parse(where.host)));
  check(callee != nullptr, "{} dials {}, which no machine has", caller.name, where);
  co_await io::sleep_for(2 * latency(caller, *callee));
  while (!can_talk(caller, *callee)) co_await io::sleep_for(1s);
  const std::string source = is_loopback ? where.host : to_string(caller.address);
  co_return connect_to(listener_name(*callee, where.port), source, where.host);
}

}  // namespace

bool can_reach(const Host& one, const Host& other) {
  return one.is_on && other.is_on && (&one == &other || (!one.is_cut_off && !other.is_cut_off));
}

}  // namespace shoal::simulation

namespace shoal {

Result<io::ListenerPtr> io::listen_tcp(const HostPort& where, Sharing /*sharing*/) {
  return simulation::listen_at(simulation::listener_name(simulation::this_host(), where.port));
}

Result<io::ListenerPtr> io::listen_local(const std::string& path, const std::string& /*group*/) {
  return simulation::listen_at(path);
}

Async<Result<io::StreamPtr>> io::connect_tcp(HostPort where, int /*max_segment*/) {
  return simulation::connect_over_tcp(std::move(where));
}

Async<Result<io::StreamPtr>> io::connect_local(std::string path) { co_return simulation::connect_to(path, "", ""); }

std::vector<network::HostAddress> network::host_addresses() {
  return {{.adapter = "eth0", .address = {simulation::this_host().address, 24}}};
}

}  // namespace shoal
