#include "protocol/leader_discovery.hpp"

#include "io/async/job.hpp"
#include "io/async/sync.hpp"

namespace shoal::protocol {
namespace {

// The likeliest address has usually answered by the time that the next is due.
constexpr Duration stagger = 30ms;
constexpr std::size_t max_addresses = 256;

bool is_outdated(const Message& answer, const ViewVersion& known) {
  if (const auto* refused = std::get_if<Refused>(&answer)) return is_older(refused->view_version, known);
  const auto* heartbeat = std::get_if<Heartbeat>(&answer);
  return heartbeat != nullptr && heartbeat->epoch < known.epoch;
}

class LeaderSeeker {
 public:
  LeaderSeeker(Search search, io::Promise<Found> found) : search_(std::move(search)), found_(std::move(found)) {
    add(search_.addresses);
  }

 private:
  void add(const std::vector<HostPort>& addresses) {
    Duration delay{};
    for (const HostPort& address : addresses) {
      if (tried_.size() >= max_addresses || !tried_.insert(address).second) continue;
      attempts_.spawn(keep_trying(address, delay));
      delay += stagger;
    }
  }

  Async<> keep_trying(HostPort address, Duration delay) {
    io::Backoff backoff{50ms, 1s};
    if (delay > 0s) co_await io::sleep_for(delay);
    while (true) {
      const auto tried = co_await attempt(address);
      if (tried) co_return;
      if (address == search_.addresses.front()) search_.on_first_address_error(tried.error());
      co_await io::sleep_for(backoff.next());
    }
  }

  Async<Result<>> attempt(const HostPort& address) {
    auto callee = co_await dial_manager(address, search_.credentials);
    if (!callee) co_return propagate(callee);
    const NodeId manager = callee->manager;
    // A second session with the leader would close the first.
    if (manager == search_.excluded || !being_asked_.insert(manager).second)
      co_return fail(ErrorKind::unavailable, "it is slow to answer");
    auto exchange = callee->channel.ask(search_.opening(callee->channel), opening_timeout);
    auto answer = co_await exchange;
    const auto leads = check_is_leader(answer);
    if (leads) {
      found_.set({std::move(*callee), address, std::move(*answer)});
    } else {
      being_asked_.erase(manager);
    }
    co_return leads;
  }

  Result<> check_is_leader(const Result<Message>& answer) {
    if (!answer) return propagate(answer);
    // A deposed leader that has yet to notice says this too, so the search goes on.
    if (const auto* refused = std::get_if<Refused>(&*answer); refused != nullptr && refused->is_rolled_back)
      return fail(ErrorKind::conflict, "{}", refused->reason);
    if (is_outdated(*answer, search_.known)) return fail(ErrorKind::conflict, "its state is older than this node's");
    const auto* not_leader = std::get_if<NotLeader>(&*answer);
    if (not_leader == nullptr) return {};
    add(not_leader->leader);
    if (not_leader->leader.empty()) return fail(ErrorKind::unavailable, "the managers have no leader");
    return fail(ErrorKind::unavailable, "it does not lead, and {} has not answered", not_leader->leader.front());
  }

  Search search_;
  io::Promise<Found> found_;
  std::set<HostPort> tried_;
  std::set<NodeId> being_asked_;
  io::JobGroup attempts_;
};

}  // namespace

Async<Found> seek_leader(Search search) {
  const io::Future<Found> found;
  LeaderSeeker seeker{std::move(search), found.promise()};
  Found leader = co_await found;
  co_return leader;
}

}  // namespace shoal::protocol
