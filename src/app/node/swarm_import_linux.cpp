#include "app/node/swarm_import.hpp"
#include "base/log.hpp"
#include "migration/coordinator/coordinator.hpp"
#include "network/linux/host/port_sharing.hpp"
#include "pki/secret.hpp"

namespace shoal::app {
namespace {

using migration::Phase;
using migration::Stage;

// Keeps the future identity and store in a data directory of their own, from which `join` moves them.
class ImportedMembership final : public migration::Membership {
 public:
  explicit ImportedMembership(const SwarmImportParts& parts)
      : controller_(parts.controller),
        local_node_(parts.local_node),
        staged_(import_dir_of(parts.dirs.data) + "/staged", parts.dirs.run) {}

  LocalStatus status() const override { return local_node_.status(); }

  const Snapshot* snapshot() const override {
    const auto manager = controller_.manager_node();
    return manager ? (*manager)->snapshot().value_or(nullptr) : nullptr;
  }

  Async<Result<>> stage(migration::Admission admission, Ptr<Snapshot> state) override {
    Identity identity{.credentials = admission.credentials,
                      .manager_address = admission.manager,
                      .data_address = admission.data_address,
                      .is_pinned = admission.is_pinned,
                      .listen = admission.listen,
                      .advertise = admission.advertise};
    auto done = io::make_dir(staged_.path());
    if (done && state) {
      const Bytes store_key{pki::random_bytes(pki::sealing_key_size)};
      identity.manager = ha::ManagerConfig{admission.listen, store_key};
      identity.unlock_key = unlock_key_ = state->cluster().unlock_key;
      done = co_await staged_.state_dir().create_sqlite(store_key, *state);
    }
    if (done) done = co_await staged_.save_identity(identity);
    co_return done;
  }

  Async<Result<>> join() override {
    auto done = co_await controller_.adopt(staged_.path(), std::exchange(unlock_key_, ""));
    co_return done ? io::remove_all(staged_.path()) : done;
  }

  Async<Result<>> leave() override {
    unlock_key_.clear();
    auto done = co_await controller_.abandon();
    co_return done ? io::remove_all(staged_.path()) : done;
  }

 private:
  NodeController& controller_;
  api::LocalNode& local_node_;
  DataDir staged_;
  std::string unlock_key_;  // Lost with the daemon. The manager then starts locked.
};

class LinuxSwarmImport final : public SwarmImport {
 public:
  explicit LinuxSwarmImport(const SwarmImportParts& parts)
      : membership_(parts), dependencies_{membership_, parts.engine,   parts.data_plane,
                                          parts.agent, parts.redirect, import_dir_of(parts.dirs.data)} {}

  // A damaged file must not keep a cluster that has moved from running.
  void resume() override {
    resumed_ = participant_.resume();
    if (resumed_) resumed_ = coordinator_.resume();
    if (!resumed_) log::error("{}", advice());
    root_search_ = io::Job{find_engine_root()};
  }

  Async<Result<ImportReport>> run(ImportRequest request) override {
    if (!resumed_) co_return fail(resumed_.error().kind, "{}", advice());
    const auto lock = co_await command_lock_.acquire();
    auto command = dispatch(std::move(request));
    auto report = co_await command;
    co_return report;
  }

  ImportProgress progress() const override { return coordinator_.progress(); }

  bool is_swarm_in_charge() const override {
    const std::string& root = phase() != Phase::none ? participant_.enrolment().engine.root : engine_root_;
    return !root.empty() && membership_.status().state == LocalState::inactive &&
           migration::SwarmDirectory{root}.is_in_swarm();
  }

  bool is_under_way() const override {
    return (phase() > Phase::enrolled && phase() != Phase::joined) || coordinator_.stage() == Stage::preparing;
  }

  std::string advice() const override {
    if (!resumed_) {
      return fmt::format("`shoal import` cannot go on: {}; mend that and restart Shoal, or remove {} to give it up",
                         resumed_.error().message, dependencies_.dir);
    }
    if (phase() >= Phase::leaving)
      return "this node is returning to Swarm; follow that with `sudo shoal import --undo` on the manager that began "
             "it";
    if (is_under_way())
      return "this node is moving to Shoal; follow that with `sudo shoal import --go` on the manager that began it";
    if (!is_swarm_in_charge()) return "";
    if (phase() != Phase::enrolled)
      return "this node is in a Swarm; to move that to Shoal, run `sudo shoal import` here and on every other node";
    if (coordinator_.has_checked()) return "this Swarm has passed its check; move it with `sudo shoal import --go`";
    return "this node is enrolled; once every node is, run `sudo shoal import --check` on a manager";
  }

 private:
  Phase phase() const { return participant_.enrolment().phase; }

  Async<Result<ImportReport>> dispatch(ImportRequest request) {
    switch (request.action) {
      case ImportAction::enrol: return enrol(std::move(request.engine));
      case ImportAction::go: return coordinator_.go();
      case ImportAction::preview_undo: return coordinator_.undo(std::move(request.unlock_key), true);
      case ImportAction::undo: return coordinator_.undo(std::move(request.unlock_key), false);
      case ImportAction::forget: return forget();
      case ImportAction::check: break;
    }
    return coordinator_.check();
  }

  Async<Result<ImportReport>> enrol(EngineCommands commands) {
    auto done = co_await participant_.enrol(std::move(commands));
    if (done) done = coordinator_.listen();
    if (!done) co_return propagate(done);
    if (phase() != Phase::enrolled) co_return ImportReport{.summary = "The engine's commands are replaced."};
    const NodeId self = participant_.enrolment().self;
    const migration::Order order;
    Result<std::optional<migration::Reply>> reply;
    while (reply && !*reply) reply = co_await participant_.take(self, migration::Step::survey, order);
    if (!reply) co_return propagate(reply);
    co_return ImportReport{
        .summary = "This node is enrolled. Once every node is, run `sudo shoal import --check` on a manager.",
        .obstacles = (*reply)->survey->obstacles};
  }

  Async<Result<ImportReport>> forget() {
    if (coordinator_.progress().is_running && coordinator_.stage() != Stage::preparing)
      co_return fail(ErrorKind::conflict,
                     "an import is under way; follow it with `sudo shoal import --go` or `--undo`");
    const bool has_moved = phase() == Phase::joined;
    auto done = co_await participant_.forget();
    if (done) done = coordinator_.forget();
    if (done) done = io::remove_all(dependencies_.dir);
    if (!done) co_return propagate(done);
    co_return ImportReport{.summary = has_moved ? "Swarm's keys and secrets are erased from this node."
                                                : "This node is no longer enrolled."};
  }

  // Looking for Swarm's files is far cheaper than asking the engine before each call.
  Async<> find_engine_root() {
    io::Backoff backoff{100ms, 1s};
    while (membership_.status().state == LocalState::inactive && engine_root_.empty()) {
      const auto info = co_await dependencies_.engine.call("GET", "/info");
      if (info) engine_root_ = (*info)["DockerRootDir"].string();
      co_await io::sleep_for(backoff.next());
    }
  }

  ImportedMembership membership_;
  migration::Dependencies dependencies_;
  migration::Participant participant_{dependencies_};
  migration::Coordinator coordinator_{dependencies_, participant_};
  Result<> resumed_;
  std::string engine_root_;
  io::Semaphore command_lock_{1};
  io::Job root_search_;
};

}  // namespace

std::unique_ptr<SwarmImport> make_swarm_import(const SwarmImportParts& parts) {
  return std::make_unique<LinuxSwarmImport>(parts);
}

Result<> erase_import(const std::string& data_dir) {
  if (!io::exists(import_dir_of(data_dir))) return {};
  const auto stopped = network::stop_sharing_port();
  return stopped ? io::remove_all(import_dir_of(data_dir)) : stopped;
}

}  // namespace shoal::app
