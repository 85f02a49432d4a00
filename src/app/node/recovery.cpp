// Disaster recovery: `swarm init --force-new-cluster`, `shoal restore`, and pointing a worker at the recovered cluster.
//
// Both kinds of recovery end in a SQLite store with a new epoch. A recovery takes effect only when the identity that
// names that store is saved, so a daemon that is killed earlier leaves the node as it was.
#include "app/node/node_controller.hpp"
#include "base/log.hpp"
#include "ha/backup.hpp"
#include "manager/admission.hpp"
#include "pki/secret.hpp"
#include "pki/token.hpp"
#include "plan/nodes/clock_offset.hpp"

namespace shoal::app {
namespace {

// The subnet size is not checked, because the CLI sends one whether or not the user gave it.
Result<> check_changes_no_setting(const InitRequest& request) {
  if (request.spec == ClusterSpec{} && !request.auto_lock_managers && request.address_pools.empty() &&
      request.data_path_port == 0 && request.availability == Availability::active) {
    return {};
  }
  return fail(ErrorKind::invalid,
              "--force-new-cluster keeps the cluster's settings, and takes only addresses; change the rest afterwards, "
              "with `docker swarm update` and `docker node update`");
}

// Fills in each address that was not given with the one that this manager had before.
NodeAddresses with_defaults(const NodeAddresses& asked, const Identity& identity, const NodeId& self) {
  NodeAddresses given = asked;
  const auto listed = identity.managers.find(self);
  const HostPort advertised =
      listed != identity.managers.end() ? listed->second.addresses.front() : identity.manager_address;
  const bool names_listen = !given.listen.empty() && given.listen != to_string(Identity{}.listen);
  if (!names_listen) given.listen = to_string(identity.manager->listen);
  if (given.advertise.empty()) given.advertise = names_listen ? advertised.host : to_string(advertised);
  if (given.data_path.empty() && identity.is_pinned) given.data_path = to_string(*identity.data_address);
  return given;
}

// A machine with a former manager's host name takes over that node's ID, and so its labels. So does one with a worker's
// name and address; with the name alone, that worker could still be running elsewhere. Empty if there is no such node.
NodeId former_node_named(const std::string& hostname, const std::vector<HostInterface>& interfaces,
                         const Snapshot& state) {
  const auto is_own = [&](Ipv4 address) {
    return std::ranges::count(interfaces, address, &HostInterface::address) > 0;
  };
  NodeId worker;
  for (const auto& [id, node] : state.all<Node>()) {
    if (node->description.hostname != hostname) continue;
    if (node->manager_address) return id;
    if (is_own(node->data_address)) worker = id;
  }
  return worker;
}

}  // namespace

Async<Result<NodeId>> NodeController::force_new_cluster(InitRequest request) {
  // etcd is about to be killed, and its log does not yet mark the last entry as committed. --force-new-cluster drops
  // such an entry unless the database has it. A manager whose etcd does not answer is recovered all the same.
  const store::Etcd etcd = dir_.state_dir().etcd_place(member_->id()).client();
  co_await etcd.flush();
  if (!member_ || !member_->identity().manager) co_return propagate(manager_node());
  if (const auto plain = check_changes_no_setting(request); !plain) co_return propagate(plain);
  Identity identity = member_->identity();
  const NodeId self = member_->id();
  const NodeAddresses given = with_defaults(request, identity, self);
  const auto addresses = choose_manager_addresses(given, host_interfaces());
  if (!addresses) co_return propagate(addresses);
  identity.is_pinned = pins_data_path(given, host_interfaces());

  member_.reset();
  auto recovered = co_await take_over(identity, self, *addresses);
  if (recovered) co_return recovered;
  co_await resume(identity.unlock_key);
  co_return propagate(recovered, "cannot recover the cluster from this node");
}

Async<Result<NodeId>> NodeController::take_over(Identity identity, NodeId self, ManagerAddresses addresses) {
  if (const auto free = ha::listen_for_nodes(addresses.listen); !free) co_return propagate(free);
  const ha::Keyring keyring = identity.manager->keyring();
  if (identity.manager->is_replicated) {
    auto state = co_await dir_.state_dir().salvage_etcd(self, keyring);
    if (!state) co_return propagate(state);
    const auto created = co_await dir_.state_dir().create_sqlite(keyring.in_use(), std::move(*state));
    if (!created) co_return propagate(created);
  }
  const Node survivor{.id = self};
  auto recovered = co_await recover(std::move(identity), survivor, std::move(addresses), keyring);
  co_return recovered;
}

Async<Result<NodeId>> NodeController::restore_cluster(RestoreRequest request) {
  auto state = ha::read_backup(request.backup, request.unlock_key);
  if (!state) co_return propagate(state);
  if (member_ || is_locked_) {
    co_return fail(ErrorKind::unavailable,
                   "This node is already part of a swarm. Restore on another machine, or run `docker swarm leave "
                   "--force` here first.");
  }
  const auto description = co_await describe_unjoined_node();
  if (!description) co_return propagate(description);
  const auto addresses = choose_manager_addresses(request, host_interfaces());
  if (!addresses) co_return propagate(addresses);
  if (const auto free = ha::listen_for_nodes(addresses->listen); !free) co_return propagate(free);

  const Node survivor{.id = former_node_named(description->hostname, host_interfaces(), *state),
                      .description = *description};
  const Bytes store_key{pki::random_bytes(pki::sealing_key_size)};
  const auto created = co_await dir_.state_dir().create_sqlite(store_key, std::move(*state));
  if (!created) co_return propagate(created);
  const Identity identity{.is_pinned = pins_data_path(request, host_interfaces())};
  const ha::Keyring keyring{{store_key}};
  auto recovered = co_await recover(identity, survivor, *addresses, keyring);
  co_return recovered;
}

Async<Result<NodeId>> NodeController::recover(Identity identity, Node survivor, ManagerAddresses addresses,
                                              ha::Keyring keyring) {
  {
    auto store = co_await dir_.state_dir().open_sqlite(keyring);
    if (!store) co_return propagate(store);
    if (!survivor.id.empty() && store->durable().find(survivor.id) == nullptr)
      co_return fail(ErrorKind::conflict, "its copy of the store is from before it joined");
    survivor.manager_address = addresses.advertise;
    survivor.data_address = addresses.data_path;
    // The old key must work until the new one has been saved.
    if (const auto old = protocol::principal_of(identity.credentials.certificate)) survivor.keys = {old->key_digest};
    const plan::Context context = manager::live_context(store->draft());
    store->stage(plan::record_clock_offset(store->draft(), context.now, context));
    const auto recovery = manager::recover(store->draft(), std::move(survivor), context);
    if (!recovery) co_return propagate(recovery);
    store->stage(recovery->batch);
    const auto committed = co_await store->commit();
    if (!committed) co_return propagate(committed);
    log::warning("recovering the cluster, with this node as its only manager");
    identity.credentials = recovery->credentials;
    identity.managers = manager_infos_of(store->durable().all<Node>());
    identity.evicted_reason.clear();
    identity.unlock_key = store->durable().cluster().unlock_key;
  }
  auto started = co_await start_as_single_manager(std::move(identity), std::move(addresses), keyring.in_use());
  co_return started;
}

// Handles `swarm join` on a worker that has lost its managers, when the token is of its own cluster: the worker keeps
// its identity and dials the new address. Returns false if the request is not of that kind.
Async<Result<bool>> NodeController::follow_moved_cluster(JoinRequest request) {
  if (!member_ || member_->identity().manager || member_->has_leader_contact() || request.remote_addresses.empty())
    co_return false;
  const protocol::Credentials credentials = member_->identity().credentials;
  const auto address = parse_manager_address(request.remote_addresses.front());
  if (!address || member_->status().state == LocalState::error ||
      !pki::token_matches_ca(request.token, credentials.trusted))
    co_return false;
  const auto manager = co_await protocol::dial_manager(*address, credentials);
  if (!manager)
    co_return propagate(manager, "this node is in that cluster already, and cannot reach its manager there");
  const auto redirected = co_await member_->redirect(*address);
  if (!redirected) co_return propagate(redirected);
  co_await io::race(member_->until_leader_contact(), io::sleep_for(protocol::opening_timeout));
  co_return true;
}

}  // namespace shoal::app
