// Converts the cluster's own settings and its nodes.
#include "pki/token.hpp"
#include "plan/commands/bootstrap.hpp"
#include "swarm/conversion/converter.hpp"

namespace shoal::swarm {
namespace {

// As `swarm init` would make it with Swarm's settings and CA, which checks them and fills in the defaults.
Result<Cluster> bootstrap_like(const Export& swarm, const plan::Context& context) {
  const Json& shown = swarm.swarm;
  auto spec = decode_whole<ClusterSpec>(shown["Spec"]);
  if (!spec) return propagate(spec);
  auto pools = from_json<std::vector<Cidr>>(shown["DefaultAddrPool"]);
  if (!pools) return propagate(pools);
  spec->ca.signing_certificate = shown["TLSInfo"]["TrustRoot"].string();
  spec->ca.signing_key = swarm.raft.clusters.at(shown["ID"].string()).secret;
  const Cluster settings{.spec = std::move(*spec),
                         .address_pools = std::move(*pools),
                         .subnet_size = static_cast<int>(shown["SubnetSize"].integer()),
                         .data_path_port = static_cast<std::uint16_t>(shown["DataPathPort"].integer())};
  const auto batch = plan::bootstrap_cluster(settings, context, {});
  if (!batch) return propagate(batch);
  return *batch->writes<Cluster>().begin()->second;
}

Result<> check_node_can_move(const Json& shown, const Node& node, const NodeSurvey* survey) {
  const Json& manager = shown["ManagerStatus"];
  if (node.description.platform.os != "linux") {
    return fail(ErrorKind::unsupported,
                "only Linux nodes can be imported; drain and remove it, and join it again after the import");
  }
  if (shown["Status"]["State"].string() != "ready")
    return fail(ErrorKind::unavailable, "it is down; bring it back, or remove it with `docker node rm`");
  if (is_manager(node) == manager.is_null())
    return fail(ErrorKind::conflict, "its role is changing; wait until `docker node ls` shows the new one");
  if (is_manager(node) && manager["Reachability"].string() != "reachable")
    return fail(ErrorKind::unavailable, "the other managers cannot reach it; bring it back, or demote it");
  if (survey != nullptr) return {};
  return fail(ErrorKind::unavailable,
              "it is not enrolled, or cannot reach this manager; install Shoal there, and run `sudo shoal import`");
}

Result<Node> read_node(const Json& shown, const NodeSurveys& surveys) {
  auto spec = decode_whole<NodeSpec>(shown["Spec"]);
  if (!spec) return propagate(spec);
  auto description = from_json<NodeDescription>(shown["Description"]);
  if (!description) return propagate(description);
  Node node{.id = {shown["ID"].string()},
            .meta = meta_of(shown),
            .spec = std::move(*spec),
            .description = std::move(*description)};
  const NodeSurvey* survey = surveys.contains(node.id) ? &surveys.at(node.id) : nullptr;
  if (const auto movable = check_node_can_move(shown, node, survey); !movable) return propagate(movable);

  node.status = {.state = NodeState::ready, .address = to_string(survey->data_address)};
  node.data_address = survey->data_address;
  node.is_pinned = survey->is_pinned;
  node.network_info = sanitize_network_info(survey->network_info);
  node.answers_probes = true;
  node.volumes = survey->volumes;
  node.release = survey->release;
  if (!is_manager(node)) return node;
  const auto address = HostPort::parse(shown["ManagerStatus"]["Addr"].string());
  if (!address || !Ipv4::parse(address->host))
    return fail(ErrorKind::unsupported, "it advertises no IPv4 address; join it again with an IPv4 --advertise-addr");
  node.manager_address = *address;
  node.status.address = address->host;
  return node;
}

}  // namespace

bool convert_cluster(Converter& converter) {
  const Export& swarm = converter.swarm;
  if (swarm.swarm["RootRotationInProgress"].boolean())
    converter.refuse("swarm", "its CA is being rotated; wait until `docker info` shows that this has ended");
  for (const auto& [id, volume] : swarm.raft.volumes)
    converter.refuse("volume " + volume.name, "Shoal has no cluster volumes; use a volume plugin or NFS instead");
  auto cluster = bootstrap_like(swarm, converter.context);
  const auto tokens = from_json<JoinTokens>(swarm.swarm["JoinTokens"]);
  if (!converter.require("swarm", cluster) || !converter.require("swarm", tokens)) return false;
  cluster->id = {swarm.swarm["ID"].string()};
  cluster->meta = meta_of(swarm.swarm);
  // The tokens hold a digest of this very text.
  cluster->authority.tls.trust_root = swarm.swarm["TLSInfo"]["TrustRoot"].string();
  cluster->tokens = *tokens;
  cluster->unlock_key = swarm.unlock_key;
  if (!pki::check_join_token(tokens->worker))
    converter.refuse("swarm", "its tokens are for FIPS mode, which Shoal does not have; stay on Swarm");
  converter.put(std::move(*cluster));
  return true;
}

void convert_nodes(Converter& converter) {
  const Json::Array& nodes = converter.swarm.nodes.items();
  const auto managers = std::ranges::count_if(nodes, [](const Json& node) { return !node["ManagerStatus"].is_null(); });
  NodeNumber number = 0;
  for (const Json& shown : nodes) {
    const std::string& hostname = shown["Description"]["Hostname"].string();
    const std::string subject = "node " + (hostname.empty() ? shown["ID"].string() : hostname);
    auto node = read_node(shown, converter.surveys);
    if (!converter.require(subject, node)) continue;
    const NodeSurvey& survey = converter.surveys.at(node->id);
    for (const Finding& obstacle : survey.obstacles)
      converter.result.obstacles.push_back({{}, subject, obstacle.cause, obstacle.remedy});
    if (managers > 1 && is_manager(*node) && !survey.etcd_problem.empty())
      converter.refuse(subject, survey.etcd_problem);
    node->number = ++number;
    node->state_since = converter.context.now;
    converter.put(std::move(*node));
  }
}

}  // namespace shoal::swarm
