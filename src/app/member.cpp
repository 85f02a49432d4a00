#include "app/member.hpp"

#include "base/log.hpp"

namespace shoal::app {
namespace {

constexpr Duration retry_interval = 2s;

// A manager's own agent dials it like any other, but not through an address that may be a floating IP.
HostPort address_to_dial(const Identity& identity) {
  if (!identity.manager) return identity.manager_address;
  const HostPort& listen = identity.manager->listen;
  return {listen.host == to_string(Ipv4{}) ? "127.0.0.1" : listen.host, listen.port};
}

}  // namespace

Result<io::ListenerPtr> listen_for_nodes(const HostPort& address) {
  auto listener = io::listen_tcp(address);
  if (listener) return listener;
  const bool is_taken = listener.error().kind == ErrorKind::conflict;
  return fail(ErrorKind::invalid, "{}; {}", listener.error().message,
              is_taken ? "stop what holds that port (`ss -ltnp` names it), or choose another with --listen-addr"
                       : "--listen-addr must be an address of this machine");
}

Member::Member(Identity identity, DataFolder& folder, agent::Agent& agent, network::DataPlane& data_plane,
               std::function<void(const Diff&)> on_change)
    : identity_(std::move(identity)),
      id_(protocol::principal_of(identity_.credentials.certificate).value_or(protocol::Principal{}).node),
      folder_(folder),
      agent_(agent),
      data_plane_(data_plane),
      on_change_(std::move(on_change)),
      link_(agent, identity_.credentials,
            {.manager = address_to_dial(identity_),
             .data_address = identity_.data_address,
             .is_pinned = identity_.is_pinned,
             .save_renewed = std::bind_front(&Member::save_renewed, this)}) {}

void Member::start_manager(store::Store store, io::ListenerPtr listener) {
  manager_.emplace(id_, std::move(store), std::move(listener),
                   std::bind_front(&network::DataPlane::probe, &data_plane_), on_change_);
  manager_error_.clear();
}

Async<> Member::resume_manager() {
  co_await try_to_start_manager();
  retrying_ = io::Job{keep_trying()};
}

Async<> Member::keep_trying() {
  while (!manager_) {
    co_await io::sleep_for(retry_interval);
    co_await try_to_start_manager();
  }
}

Async<> Member::try_to_start_manager() {
  auto listener = listen_for_nodes(identity_.manager->listen);
  Result<store::Store> store = Failure{listener ? Error{} : listener.error()};
  if (listener) store = co_await folder_.open_store(identity_.manager->store_key);
  if (store && store->durable().all<Cluster>().empty()) {
    store =
        fail(ErrorKind::internal, "its store is empty; put the data folder back, or run `docker swarm leave --force`");
  }
  if (store) {
    start_manager(std::move(*store), std::move(*listener));
    const auto followed = co_await follow_autolock();  // The last run may have ended between the two writes.
    if (!followed) log::error("{}", followed.error().message);
  } else if (std::exchange(manager_error_, store.error().message) != store.error().message) {
    log::error("the manager cannot start: {}", manager_error_);
  }
}

Result<manager::Manager*> Member::manager() {
  if (manager_) return &*manager_;
  if (is_manager()) return fail(ErrorKind::unavailable, "This node's manager cannot start: {}", manager_error_);
  return fail(
      ErrorKind::unavailable,
      "This node is not a swarm manager. Worker nodes can't be used to view or modify cluster state. Please run "
      "this command on a manager node or promote the current node to a manager.");
}

LocalStatus Member::status() const {
  LocalStatus status{.state = LocalState::active,
                     .node = id_,
                     .is_manager = manager_.has_value(),
                     .error = link_.is_refused() ? link_.trouble() : manager_error_,
                     .managers = {{is_manager() ? id_ : link_.manager_id(), identity_.manager_address}},
                     .warnings = agent_.outbox().report().problems};
  if (identity_.data_address) status.address = to_string(*identity_.data_address);
  if (const Ptr<View> view = agent_.view()) {
    if (const Peer* self = find_in(view->topology.peers, id_)) status.address = to_string(self->address);
  }
  if (is_manager()) status.address = identity_.manager_address.host;

  if (!status.error.empty()) {
    status.state = LocalState::error;
  } else if (!link_.trouble().empty() && !is_manager()) {
    if (!agent_.view()) status.state = LocalState::pending;
    status.warnings.push_back(trouble());
  }
  return status;
}

std::string Member::trouble() const {
  if (!manager_error_.empty()) return "the manager cannot start: " + manager_error_;
  if (link_.trouble().empty()) return "";
  return fmt::format("no session with the manager at {}: {}", identity_.manager_address, link_.trouble());
}

Async<Result<>> Member::follow_autolock() {
  const std::string key = manager_->snapshot().cluster().unlock_key;
  if (key == identity_.unlock_key) co_return {};
  if (!key.empty()) log::warning("locking this manager's data with the key that `docker swarm unlock-key` prints");
  auto saving = edit_identity([key](Identity& identity) { identity.unlock_key = key; });
  const auto saved = co_await saving;
  if (!saved)
    co_return pass_on(saved,
                      "the change is stored, but the disk follows it only at the next `docker swarm update` or start; "
                      "keep both your old unlock key and what `docker swarm unlock-key` prints");
  co_return {};
}

Async<Result<>> Member::save_renewed(protocol::Credentials credentials) {
  return edit_identity([credentials](Identity& identity) { identity.credentials = credentials; });
}

Async<Result<>> Member::edit_identity(std::function<void(Identity&)> edit) {
  const auto turn = co_await saving_.acquire();
  Identity edited = identity_;
  edit(edited);
  const auto saved = co_await folder_.save_identity(edited);
  if (saved) identity_ = std::move(edited);
  co_return saved;
}

}  // namespace shoal::app
