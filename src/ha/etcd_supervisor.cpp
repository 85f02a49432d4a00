#include "ha/etcd_supervisor.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace shoal::ha {
namespace {

constexpr Duration status_interval = 200ms;
constexpr Duration status_interval_in_election = 50ms;
constexpr Duration election_timeout = 4s;
constexpr Duration catch_up_timeout = 30s;
constexpr Duration revision_timeout = 2s;

// An etcd that has served and then hangs for this long is started again.
constexpr Duration hang_timeout = 1min;
// Once etcd has had a leader for this long, its earlier failures are forgotten.
constexpr Duration min_healthy_run = 5s;
constexpr int max_failures = 3;

// Compaction keeps only as much history as passes while a replica loads, which grows with the store's size.
constexpr Duration history_per_mib = 250ms;
constexpr Duration min_history = 5s;
constexpr Duration max_history = 5min;
// etcd counts space as free only some writes after a compaction.
constexpr int rounds_after_a_change = 4;
// etcd also keeps the history of writes that change no object, such as an idle leader's record of the cluster time.
constexpr store::EtcdRevision max_uncompacted_writes = 100;
constexpr std::int64_t min_defragment_gain = std::int64_t{16} << 20;

constexpr std::size_t max_log_size_in_memory = std::size_t{48} << 20;
constexpr Duration log_check_interval = 1s;

Async<Result<>> succeeding(Async<> work) {
  co_await work;
  co_return {};
}

}  // namespace

Failure no_leader() {
  return fail(ErrorKind::unavailable,
              "rpc error: code = Unknown desc = The swarm does not have a leader. It's possible that too few managers "
              "are online. Make sure more than half of the managers are online, and run `shoal doctor` on each. Only "
              "if their machines are lost for good, run `docker swarm init --force-new-cluster` on one that is left.");
}

EtcdSupervisor::EtcdSupervisor(Options options)
    : options_(std::move(options)),
      etcd_(options_.place.client()),
      replica_(etcd_, options_.cipher, options_.on_change),
      supervising_(supervise()) {}

bool EtcdSupervisor::has_store() const { return failures_ < max_failures; }

Result<> EtcdSupervisor::check_quorum() const {
  if (unreadable_store_) return Failure{*unreadable_store_};
  if (machine_fault_) return fail(ErrorKind::unavailable, "This manager cannot run etcd: {}", machine_fault_->message);
  if (!has_store()) {
    return fail(ErrorKind::unavailable,
                "This manager cannot use its copy of the store ({}); keep the other managers running, and they "
                "replace it once they have a quorum. `shoal doctor` on one of them shows whether they have",
                last_failure_);
  }
  if (!leaderless_since_ || io::now() <= *leaderless_since_ + election_timeout) return {};
  if (!is_hanging_) return no_leader();
  return fail(ErrorKind::unavailable,
              "This manager's etcd does not answer, and is restarted after {} of that; use another manager meanwhile, "
              "and check this one's disk and memory",
              format_duration(hang_timeout));
}

Async<Result<>> EtcdSupervisor::catch_up() {
  auto either = io::race(until_unavailable(), succeeding(replica_.catch_up()));
  return detached_calls_.run(io::with_timeout(catch_up_timeout, "reading from the other managers", std::move(either)));
}

Async<Result<>> EtcdSupervisor::until_revision(Revision revision) {
  return detached_calls_.run(
      io::with_timeout(revision_timeout, "following the leader", succeeding(replica_.until_revision(revision))));
}

Async<Result<>> EtcdSupervisor::until_unavailable() {
  while (check_quorum()) co_await status_changed_.wait_until(io::now() + status_interval);
  co_return check_quorum();
}

Async<> EtcdSupervisor::supervise() {
  io::Backoff backoff{200ms, 10s};
  store::EtcdStart how = options_.first_start;
  while (true) {
    const auto ended = co_await run_once(std::exchange(how, store::EtcdStart::resume));
    is_hanging_ = false;
    record_status({});
    if (failures_ == 0 && !machine_fault_) backoff.reset();
    const auto able = co_await check_machine();
    machine_fault_ = able ? std::nullopt : std::optional{able.error()};
    // The other managers replace a store that keeps failing. That helps if this etcd cannot read the data, but a full
    // disk or a missing etcd would lose a sound copy and fail on the new one too.
    if (able || failed_with(able, ErrorKind::too_large)) ++failures_;
    if (!options_.place.has_data()) failures_ = max_failures;
    last_failure_ = machine_fault_.value_or(ended.error()).message;
    if (std::exchange(logged_failure_, last_failure_) != last_failure_ && !is_being_demoted())
      log::error("{}", last_failure_);
    options_.on_status();
    co_await io::sleep_for(backoff.next());
  }
}

// etcd exits by itself once its member has been removed.
bool EtcdSupervisor::is_being_demoted() const {
  const Node* self = snapshot() != nullptr ? snapshot()->find(options_.self) : nullptr;
  return self != nullptr && !is_manager(*self);
}

// Runs etcd until it exits or hangs, and returns why.
Async<Result<>> EtcdSupervisor::run_once(store::EtcdStart how) {
  if (how == store::EtcdStart::resume && !options_.place.has_data())
    co_return fail(ErrorKind::not_found, "etcd has no data in {}", options_.place.data_dir);
  const auto server = store::EtcdServer::start(options_.place, how, options_.other_members);
  if (!server) co_return propagate(server);
  const io::Job compaction{compact_periodically()};
  const io::Job log_trimming{trim_log_periodically()};
  auto running = io::race((*server)->until_exit(), io::race(watch_status(), follow()));
  auto ended = co_await running;
  if ((*server)->refused_version()) cluster_version_ = (*server)->refused_version();
  co_return ended;
}

Async<Result<>> EtcdSupervisor::check_machine() const {
  auto able = co_await store::check_etcd_can_run(options_.place);
  if (!able) co_return able;
  co_return check_version();
}

Result<> EtcdSupervisor::check_version() const {
  if (!cluster_version_) return {};
  const auto installed = store::installed_etcd_version();
  if (!installed) return propagate(installed);
  return store::check_etcd_is_recent_enough(*installed, *cluster_version_);
}

Async<Result<>> EtcdSupervisor::watch_status() {
  std::optional<Instant> answered_at;
  std::optional<Instant> first_led_at;
  const Instant started_at = io::now();
  bool is_in_doubt = false;
  while (!answered_at || io::now() < *answered_at + hang_timeout) {
    const std::size_t followed_before = replica_.followed_size();
    const auto status = co_await etcd_.status();
    if (status) answered_at = io::now();
    if (status && !std::exchange(logged_failure_, {}).empty()) log::info("etcd is serving again");
    // A busy or stalled control thread times a poll out although etcd is well, and that must not end a leadership. So a
    // timeout counts only if it is the second in a row, and etcd has sent no commit either.
    if (replica_.followed_size() != followed_before) is_in_doubt = false;
    is_in_doubt = !is_in_doubt && !status_.leader.empty() && failed_with(status, ErrorKind::timed_out);
    if (is_in_doubt) continue;
    if (machine_fault_ && (status || io::now() > started_at + min_healthy_run)) {
      machine_fault_.reset();
      failures_ = 0;
    }
    is_hanging_ = answered_at && failed_with(status, ErrorKind::timed_out);
    record_status(status.value_or(store::Etcd::Status{}));
    if (!leaderless_since_ && !first_led_at) first_led_at = io::now();
    if (!leaderless_since_ && io::now() > *first_led_at + min_healthy_run) failures_ = 0;
    const Duration pause = leaderless_since_ && check_quorum() ? status_interval_in_election : status_interval;
    co_await io::sleep_for(pause);
  }
  co_return fail(ErrorKind::timed_out, "etcd has not answered for {}", format_duration(hang_timeout));
}

void EtcdSupervisor::record_status(const store::Etcd::Status& status) {
  status_ = status;
  if (!status.leader.empty()) leaderless_since_.reset();
  if (status.leader.empty() && !leaderless_since_) leaderless_since_ = io::now();
  status_changed_.notify_all();
  options_.on_status();
}

Async<Result<>> EtcdSupervisor::follow() {
  auto followed = co_await replica_.follow();
  // The store's key may have been replaced while this manager was away.
  while (failed_with(followed, ErrorKind::unauthorized)) {
    const bool has_new_key = co_await options_.fetch_keys();
    if (!has_new_key) break;
    followed = co_await replica_.follow();
  }
  if (followed.error().kind != ErrorKind::unsupported) co_return propagate(followed, "reading etcd");
  // The data is sound, and the managers that have been upgraded may need this one's vote.
  unreadable_store_ =
      fail(ErrorKind::unavailable, "This manager cannot read the store: {}", followed.error().message).error();
  const io::Future<Result<>> never;
  auto nothing = co_await never;
  co_return nothing;
}

Async<> EtcdSupervisor::compact_periodically() {
  Revision seen = 0;
  store::EtcdRevision compacted = 0;
  int rounds_left = 0;
  while (true) {
    const store::EtcdRevision settled = status_.revision;
    const Duration history = std::clamp(history_per_mib * (status_.size_in_use >> 20), min_history, max_history);
    co_await io::sleep_for(history);
    if (snapshot() != nullptr && std::exchange(seen, snapshot()->revision()) != snapshot()->revision())
      rounds_left = rounds_after_a_change;
    if (settled > compacted + max_uncompacted_writes) rounds_left = std::max(rounds_left, 1);
    if (is_elected() && rounds_left > 0) {
      --rounds_left;
      compacted = settled;
      co_await etcd_.compact(settled);
      co_await etcd_.touch();
    }
    if (status_.size - status_.size_in_use < std::max(min_defragment_gain, status_.size_in_use)) continue;
    log::info("defragmenting etcd, which uses {} of its {} MiB", status_.size_in_use >> 20, status_.size >> 20);
    const auto defragmented = co_await etcd_.defragment();
    if (!defragmented) log::warning("{}", defragmented.error().message);
  }
}

// etcd bounds the log in its memory by the number of entries alone, and a commit may have megabytes. So after many
// bytes, the leader makes enough small writes to push the large entries out, on every member.
Async<> EtcdSupervisor::trim_log_periodically() {
  std::size_t trimmed_at = replica_.followed_size();
  while (true) {
    co_await io::sleep_for(log_check_interval);
    if (!is_elected() || replica_.followed_size() < trimmed_at + max_log_size_in_memory) continue;
    trimmed_at = replica_.followed_size();
    for (int count = 0; count < store::max_entries_in_memory && is_elected(); ++count) co_await etcd_.touch();
  }
}

}  // namespace shoal::ha
