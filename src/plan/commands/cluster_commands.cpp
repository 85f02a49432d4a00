// Bootstrapping a cluster and editing its settings, which share their defaults.
#include "model/labels/swarm.hpp"
#include "model/validate/validate.hpp"
#include "plan/allocator/subnets.hpp"
#include "plan/commands/bootstrap.hpp"
#include "plan/commands/commands.hpp"
#include "plan/commands/label_checks.hpp"
#include "plan/commands/rpc_error.hpp"

namespace shoal::plan {
namespace {

template <class T>
void give_default(T& setting, const std::type_identity_t<T>& standard) {
  if (setting == T{}) setting = standard;
}

Result<ClusterSpec> normalised(ClusterSpec spec) {
  give_default(spec.name, "default");
  give_default(spec.orchestration.task_history_limit, 5);
  give_default(spec.raft.snapshot_interval, 10'000);
  give_default(spec.raft.keep_old_snapshots, 0);
  give_default(spec.raft.log_entries_for_slow_followers, 500);
  give_default(spec.raft.election_tick, 10);
  give_default(spec.raft.heartbeat_tick, 1);
  give_default(spec.dispatcher.heartbeat_period, 5s);
  give_default(spec.ca.node_cert_expiry, std::chrono::days{90});
  if (spec.name != "default") return fail(ErrorKind::invalid, "swarm spec must be named \"default\"");
  if (const auto valid = validate(spec); !valid) return as_rpc(valid.error());
  return spec;
}

Result<> check_addressing(const Cluster& cluster) {
  if (cluster.subnet_size < 1 || cluster.subnet_size > 29) {
    return fail(ErrorKind::invalid, "subnet size is out of range: {}; use a prefix length up to 29",
                cluster.subnet_size);
  }
  for (const Cidr pool : cluster.address_pools) {
    if (pool.prefix > cluster.subnet_size) {
      return fail(ErrorKind::invalid, "invalid CIDR: \"{}\". Subnet size is too small for pool: {}; use a larger pool",
                  pool, cluster.subnet_size);
    }
    if (auto valid = validate_subnet(pool); !valid) return valid;
  }
  if (cluster.data_path_port < 1024 || cluster.data_path_port > 49151) {
    return fail(ErrorKind::invalid, "Datapathport {} is not in valid range (1024-49151)", cluster.data_path_port);
  }
  return {};
}

// The spec goes back to clients, so a CA that came in it is kept elsewhere.
void forget_supplied_authority(CaConfig& ca) {
  ca.signing_certificate.clear();
  ca.signing_key.clear();
}

void follow_autolock(Cluster& cluster, bool rotate_key, const Context& context) {
  if (rotate_key || !cluster.spec.encryption.auto_lock_managers) cluster.unlock_key.clear();
  if (cluster.spec.encryption.auto_lock_managers && cluster.unlock_key.empty()) {
    cluster.unlock_key = context.generate_unlock_key();
  }
}

Result<> rotate_if_asked(Cluster& cluster, const CaConfig& wanted, const Context& context) {
  const std::string_view supplied = trim(wanted.signing_certificate);
  const bool asks = supplied.empty() ? wanted.force_rotate != cluster.spec.ca.force_rotate
                                     : supplied != trim(signer_of(cluster).tls.trust_root);
  if (!asks) return {};
  // The nodes that have moved to the CA in between would be shut out.
  if (cluster.next_authority) {
    return refuse_for_now(
        "a CA rotation is in progress; bring back or remove the nodes that are down, so that it ends");
  }
  auto next = context.make_authority(wanted);
  if (!next) return as_rpc(next.error());
  if (next->tls != cluster.authority.tls) cluster.next_authority = std::move(*next);
  return {};
}

// A node that cannot encrypt would be cut off from the rest.
Result<> check_all_can_encrypt(const Snapshot& snapshot) {
  std::set<std::string_view> unable;
  for (const auto& [id, node] : snapshot.all<Node>()) {
    if (node->network_info.wireguard_key.empty() && !node->network_info.is_relay_node)
      unable.insert(node->description.hostname);
  }
  if (unable.empty()) return {};
  return fail(ErrorKind::conflict,
              "there is no WireGuard on {}; install wireguard-tools there, and wireguard-go if the kernel lacks it",
              join(unable, ", "));
}

}  // namespace

Result<Batch> bootstrap_cluster(Cluster cluster, const Context& context, const std::vector<Cidr>& to_avoid) {
  auto spec = normalised(std::move(cluster.spec));
  if (!spec) return propagate(spec);
  cluster.spec = std::move(*spec);
  give_default(cluster.address_pools, {Cidr{Ipv4::of(10, 0, 0, 0), 8}});
  give_default(cluster.subnet_size, 24);
  give_default(cluster.data_path_port, default_data_path_port);
  if (const auto valid = check_addressing(cluster); !valid) return propagate(valid);
  auto ranges = choose_ranges(cluster, {}, {}, to_avoid);
  if (!ranges) return propagate(ranges);

  const Meta meta = new_meta(Snapshot{}, context);
  Batch batch;
  Network ingress{.id = {context.mint_id()}, .meta = meta, .ranges = std::move(*ranges)};
  ingress.spec.name = "ingress";
  ingress.spec.driver = overlay_driver;
  ingress.spec.ipam.driver = "default";
  ingress.spec.ingress = true;
  batch.put(std::move(ingress));
  for (const char* name : {"host", "bridge"}) {
    Network stand_in{.id = {context.mint_id()}, .meta = meta, .predefined = true};
    stand_in.spec.name = stand_in.spec.driver = name;
    stand_in.spec.labels[swarm_predefined_label] = "true";
    batch.put(std::move(stand_in));
  }
  auto authority = context.make_authority(cluster.spec.ca);
  if (!authority) return propagate(authority);
  cluster.id = {context.mint_id()};
  cluster.meta = meta;
  cluster.authority = std::move(*authority);
  cluster.tokens = {context.generate_join_token(cluster.authority), context.generate_join_token(cluster.authority)};
  forget_supplied_authority(cluster.spec.ca);
  follow_autolock(cluster, false, context);
  batch.put(std::move(cluster));
  return batch;
}

Result<Edit> run(const Snapshot& snapshot, const UpdateCluster& command, const Context& context) {
  Cluster cluster = snapshot.cluster();
  auto spec = normalised(command.spec);
  if (!spec) return propagate(spec);
  if (command.version != cluster.meta.version) return out_of_sequence();
  give_default(spec->ca.force_rotate, cluster.spec.ca.force_rotate);
  if (command.rotate_unlock_key && !spec->encryption.auto_lock_managers) {
    return fail(ErrorKind::invalid, "there is no unlock key to rotate, because autolock is off");
  }
  if (const auto begun = rotate_if_asked(cluster, spec->ca, context); !begun) return propagate(begun);
  cluster.spec = std::move(*spec);
  forget_supplied_authority(cluster.spec.ca);
  follow_autolock(cluster, command.rotate_unlock_key, context);
  if (command.rotate_worker_token) cluster.tokens.worker = context.generate_join_token(cluster.authority);
  if (command.rotate_manager_token) cluster.tokens.manager = context.generate_join_token(cluster.authority);
  return store_object(std::move(cluster), snapshot, context);
}

Result<Edit> run(const Snapshot& snapshot, const ChangeSettings& command, const Context& context) {
  Cluster cluster = snapshot.cluster();
  for (const auto& [name, value] : command.values) {
    if (name != encrypt_setting && name != privileged_setting)
      return fail(ErrorKind::invalid, "unknown setting \"{}\"; use {} or {}", name, encrypt_setting,
                  privileged_setting);
    if (value != "true" && value != "false")
      return fail(ErrorKind::invalid, "setting {} cannot be \"{}\"; use true or false", name, value);
    (name == encrypt_setting ? cluster.encrypts_all : cluster.allows_privileged) = value == "true";
  }
  if (!cluster.allows_privileged && snapshot.cluster().allows_privileged) {
    if (const auto unused = check_no_service_is_privileged(snapshot); !unused) return propagate(unused);
  }
  if (cluster.encrypts_all && !snapshot.cluster().encrypts_all) {
    if (const auto able = check_all_can_encrypt(snapshot); !able) return propagate(able);
  }
  return store_object(std::move(cluster), snapshot, context);
}

}  // namespace shoal::plan
