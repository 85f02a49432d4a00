#include "app/node/node_controller.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "engine/describe.hpp"
#include "manager/admission.hpp"
#include "pki/secret.hpp"
#include "pki/token.hpp"

namespace shoal::app {
namespace {

// How long a request waits for these steps. They continue in the background after the timeout.
constexpr Duration first_view_timeout = 10s;
constexpr Duration cleanup_timeout = 30s;

Failure locked() {
  return fail(ErrorKind::unavailable,
              "Swarm is encrypted and needs to be unlocked before it can be used. Please use \"docker swarm unlock\" "
              "to unlock it.");
}

Result<manager::Bootstrap> plan_bootstrap(InitRequest request, NodeDescription description, NetworkInfo network_info,
                                          const ManagerAddresses& addresses) {
  request.spec.encryption.auto_lock_managers |= request.auto_lock_managers;
  Cluster settings;
  settings.spec = std::move(request.spec);
  settings.address_pools = std::move(request.address_pools);
  settings.subnet_size = request.subnet_size;
  settings.data_path_port = request.data_path_port;
  Node first_node;
  first_node.spec.availability = request.availability;
  first_node.description = std::move(description);
  first_node.network_info = std::move(network_info);
  first_node.data_address = addresses.data_path;
  first_node.manager_address = addresses.advertise;
  return manager::bootstrap(std::move(settings), std::move(first_node), manager::live_context({}));
}

// Tries each address until a manager answers.
Async<Result<>> request_certificate(Identity& identity, std::vector<std::string> managers, protocol::Join request) {
  Result<> outcome = fail(ErrorKind::invalid, "at least 1 RemoteAddr is required to join");
  for (const std::string& text : managers) {
    const auto address = parse_manager_address(text);
    if (!address) co_return propagate(address);
    const auto credentials = co_await protocol::join_cluster(*address, request);
    if (credentials) {
      identity.credentials = *credentials;
      identity.manager_address = *address;
      co_return {};
    }
    outcome = propagate(credentials);
    if (credentials.error().kind != ErrorKind::unavailable) break;
  }
  co_return outcome;
}

bool has_other_managers(const Snapshot& snapshot, const NodeId& self) {
  return std::ranges::any_of(snapshot.all<Node>(), [&](const auto& entry) {
    return entry.first != self && is_manager(*entry.second) && entry.second->is_enrolled;
  });
}

}  // namespace

Async<Result<>> NodeController::resume(std::string unlock_key) {
  auto identity = co_await dir_.open_identity(unlock_key);
  identity_error_.clear();
  is_locked_ = failed_with(identity, ErrorKind::unauthorized);
  if (is_locked_) co_return {};
  if (failed_with(identity, ErrorKind::unsupported)) co_return propagate(identity);
  if (!identity) {
    identity_error_ = identity.error().message;
    log::error("{}", identity_error_);
  } else if (*identity) {
    const auto adopted = co_await dir_.adopt_store(identity);
    if (!adopted) log::warning("{}", adopted.error().message);
    member_ = std::make_unique<ClusterMember>(std::move(**identity), dir_, agent_, data_plane_, hooks_);
    co_await member_->start();
  } else if (dir_.is_leaving()) {
    const auto begun = co_await dir_.begin_leaving();
    if (!begun) co_return begun;
    agent_.tear_down();
    cleanup_job_ = io::Job{clean_up()};
  }
  co_return {};
}

Async<Result<>> NodeController::unlock_manager(std::string key) {
  if (!is_locked_) {
    if (!member_) co_return propagate(manager_node());
    co_return fail(ErrorKind::conflict, "swarm is not locked");
  }
  if (const auto readable = pki::read_unlock_key(key); !readable) co_return propagate(readable);
  const auto resumed = co_await resume(key);
  if (is_locked_)
    co_return fail(ErrorKind::unauthorized, "invalid key; give the one that `docker swarm unlock-key` last printed");
  if (!identity_error_.empty()) co_return propagate(manager_node());
  if (member_) co_await until_in_session();
  co_return resumed;
}

Async<Result<NodeDescription>> NodeController::describe_unjoined_node() {
  if (is_locked_ || !identity_error_.empty()) co_return propagate(manager_node());
  if (member_) {
    co_return fail(ErrorKind::unavailable,
                   "This node is already part of a swarm. Use \"docker swarm leave\" to leave this swarm and join "
                   "another one.");
  }
  auto description = co_await engine::describe_node(engine_);
  if (!description) co_return propagate(description);
  co_return std::move(description->node);
}

Async<Result<>> NodeController::start_membership(Identity identity) {
  const auto saved = co_await dir_.save_identity(identity);
  if (!saved) co_return saved;
  cleanup_job_ = {};
  member_ = std::make_unique<ClusterMember>(std::move(identity), dir_, agent_, data_plane_, hooks_);
  log::info("this is now node {}", member_->id());
  co_await member_->start();
  co_return {};
}

// The caller must have written the SQLite store and closed it.
Async<Result<NodeId>> NodeController::start_as_single_manager(Identity identity, ManagerAddresses addresses,
                                                              Bytes store_key) {
  identity.manager_address = identity.advertise = addresses.advertise;
  identity.listen = addresses.listen;
  identity.data_address = addresses.data_path;
  identity.manager = ha::ManagerConfig{addresses.listen, std::move(store_key)};
  const auto started = co_await start_membership(std::move(identity));
  if (!started) co_return propagate(started);
  co_await until_in_session();
  co_return member_->id();
}

Async<> NodeController::until_in_session() {
  return io::race(agent_.until_first_view(), io::sleep_for(first_view_timeout));
}

Async<Result<NodeId>> NodeController::bootstrap_cluster(InitRequest request) {
  if (request.force_new_cluster && member_) {
    auto recovered = co_await force_new_cluster(std::move(request));
    co_return recovered;
  }
  const auto description = co_await describe_unjoined_node();
  if (!description) co_return propagate(description);
  const auto addresses = choose_manager_addresses(request, host_interfaces());
  if (!addresses) co_return propagate(addresses);
  const bool is_pinned = pins_data_path(request, host_interfaces());
  NetworkInfo network_info = co_await data_plane_.survey();
  const auto bootstrap = plan_bootstrap(std::move(request), *description, std::move(network_info), *addresses);
  if (!bootstrap) co_return propagate(bootstrap);
  if (const auto free = ha::listen_for_nodes(addresses->listen); !free) co_return propagate(free);

  Snapshot initial_state;
  initial_state.apply(bootstrap->batch);
  const Bytes store_key{pki::random_bytes(pki::sealing_key_size)};
  const auto created = co_await dir_.state_dir().create_sqlite(store_key, initial_state);
  if (!created) co_return propagate(created);
  const Identity identity{
      .credentials = bootstrap->credentials, .is_pinned = is_pinned, .unlock_key = initial_state.cluster().unlock_key};
  auto started = co_await start_as_single_manager(identity, *addresses, store_key);
  co_return started;
}

Async<Result<>> NodeController::join_cluster(JoinRequest request) {
  const auto followed = co_await follow_moved_cluster(request);
  if (!followed) co_return propagate(followed);
  if (*followed) co_return {};
  const auto description = co_await describe_unjoined_node();
  if (!description) co_return propagate(description);
  if (const auto valid = pki::check_join_token(request.token); !valid) co_return valid;
  const auto interfaces = host_interfaces();
  const auto as_manager = choose_candidate_addresses(request, interfaces);
  if (!as_manager) co_return propagate(as_manager);

  Identity identity{.data_address = *choose_worker_address(request, interfaces),
                    .is_pinned = pins_data_path(request, interfaces),
                    .listen = as_manager->listen,
                    .advertise = as_manager->advertise};
  const protocol::Join join{
      request.token, {}, *description, request.availability, promotion_check_of(identity, agent_, dir_.state_dir())};
  auto joined = co_await request_certificate(identity, request.remote_addresses, join);
  if (joined) joined = co_await start_membership(identity);
  if (!joined) co_return joined;
  co_await until_in_session();
  joined = co_await member_->until_role_settled();
  co_return joined;
}

// Demotes this manager before it leaves. Otherwise it would still count towards the other managers' quorum.
Async<Result<>> NodeController::demote_self() {
  auto found = manager_node();
  if (!found) co_return {};
  const auto caught_up = co_await (*found)->catch_up();
  found = manager_node();  // The node may have been demoted meanwhile.
  if (!caught_up || !found) co_return {};
  const auto state = (*found)->snapshot();
  if (!state || !has_other_managers(**state, member_->id())) co_return {};
  const Node& self = *(*state)->find(member_->id());
  UpdateNode demotion{to_string(self.id), self.meta.version, self.spec};
  demotion.spec.role = NodeRole::worker;
  const Submission submission{demotion, {.name = "swarm leave", .node = self.id}};
  const auto demoted = co_await (*found)->submit(submission);
  if (!demoted) co_return propagate(demoted);
  co_return {};
}

Result<> NodeController::check_can_leave(bool force) const {
  if (!is_locked_ && identity_error_.empty() && !member_)
    return fail(ErrorKind::unavailable, "This node is not part of a swarm");
  if (force) return {};
  if (is_locked_) {
    return fail(ErrorKind::unavailable,
                "Swarm is encrypted and locked. Please unlock it first or use `--force` to ignore this message.");
  }
  if (!member_) return propagate(manager_node());
  if (!member_->is_manager()) return {};
  return fail(ErrorKind::unavailable,
              "You are attempting to leave the swarm on a node that is participating as a manager. {} Use "
              "`--force` to ignore this message. ",
              member_->identity().managers.size() > 1
                  ? "Demote it first with `docker node demote`."
                  : "Removing the last manager erases all current state of the swarm.");
}

// Files that could not be read are kept, since nobody has seen what leaving would erase.
Async<Result<>> NodeController::give_up_files() {
  const bool is_identity_unusable = !identity_error_.empty();
  identity_error_.clear();
  if (is_identity_unusable || dir_.state_dir().is_sqlite_unusable()) {
    const auto kept = co_await dir_.set_files_aside();
    if (!kept) co_return propagate(kept);
    log::warning("keeping this node's identity and store in {}", *kept);
  }
  auto begun = co_await dir_.begin_leaving();
  co_return begun;
}

Async<Result<>> NodeController::leave_cluster(bool force) {
  if (const auto allowed = check_can_leave(force); !allowed) co_return allowed;
  if (member_ && member_->is_manager()) {
    const auto resigned = co_await demote_self();
    if (!resigned) co_return resigned;
  }
  // The last manager sends no goodbye: that would only reschedule its tasks on nodes that are about to lose their
  // manager.
  if (member_ && !member_->is_manager()) co_await member_->notify_leaving();
  member_.reset();
  is_locked_ = false;
  const auto begun = co_await give_up_files();
  if (!begun) {
    co_await resume();
    co_return begun;
  }
  log::info("this node has left its cluster");
  agent_.tear_down();
  cleanup_job_ = io::Job{clean_up()};
  co_await io::race(agent_.until_clean(), io::sleep_for(cleanup_timeout));
  co_return {};
}

Async<Result<>> NodeController::adopt_identity(std::string staged_dir, std::string unlock_key) {
  if (member_ || is_locked_) co_return {};
  auto done = co_await dir_.take_files_from(std::move(staged_dir));
  if (done) done = co_await resume(std::move(unlock_key));
  if (done && !member_ && !is_locked_) done = propagate(manager_node());
  co_return done;
}

Async<Result<>> NodeController::abandon_cluster() {
  member_.reset();
  is_locked_ = false;
  identity_error_.clear();
  cleanup_job_ = {};
  const auto begun = co_await dir_.begin_leaving();
  if (!begun) co_return begun;
  agent_.tear_down();
  co_await clean_up();
  agent_.forget_view();
  co_return {};
}

Async<> NodeController::clean_up() {
  co_await agent_.until_clean();
  const auto finished = co_await dir_.finish_leaving();
  if (!finished) log::warning("{}", finished.error().message);
}

Result<ha::ManagerNode*> NodeController::manager_node() const {
  if (member_) return member_->manager_node();
  if (is_locked_) return locked();
  if (!identity_error_.empty()) return fail(ErrorKind::unavailable, "{}", identity_error_);
  return fail(
      ErrorKind::unavailable,
      "This node is not a swarm manager. Use \"docker swarm init\" or \"docker swarm join\" to connect this node "
      "to swarm and try again.");
}

// A client that turns autolock on is answered only once the disk is locked.
Async<Result<CommandResult>> NodeController::submit_cluster_update(Submission submission) {
  const auto found = manager_node();
  if (!found) co_return propagate(found);
  auto result = co_await (*found)->submit(std::move(submission));
  if (!result) co_return result;
  const auto reconciled = co_await member_->reconcile_autolock();
  if (!reconciled) co_return propagate(reconciled);
  co_return result;
}

}  // namespace shoal::app
