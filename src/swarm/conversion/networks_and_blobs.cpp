// Converts networks, secrets and configs.
#include "model/labels/swarm.hpp"
#include "model/validate/network_options.hpp"
#include "model/validate/validate.hpp"
#include "plan/allocator/subnets.hpp"
#include "swarm/conversion/converter.hpp"

namespace shoal::swarm {
namespace {

Result<Network> read_network(const Json& shown, const Snapshot& state) {
  auto spec = from_json<NetworkSpec>(shown);
  if (!spec) return propagate(spec);
  const Timestamp created_at = parse_timestamp(shown["Created"].string()).value_or(Timestamp{});
  Network network{.id = {shown["Id"].string()}, .meta = {1, created_at, created_at}, .spec = std::move(*spec)};
  network.predefined = network.spec.labels.contains(swarm_predefined_label);
  network.spec.enable_ipv4 = true;  // Swarm does not store this, and shows any value.
  if (network.spec.config_from == ConfigSource{}) network.spec.config_from.reset();
  if (network.predefined) return network;
  if (const auto valid = validate(network.spec); !valid) return propagate(valid);
  if (!is_overlay(network)) return network;

  if (!is_encrypted(network) && network.spec.options.contains(std::string{encrypted_option})) {
    return fail(ErrorKind::unsupported,
                "Swarm encrypts it in spite of encrypted=false, and Shoal would not; create it again without that "
                "option, or with encrypted=true");
  }
  if (network.spec.ipam.ranges.empty())
    return fail(ErrorKind::conflict, "Swarm has given it no subnet; remove it, or create it again");
  auto ranges = plan::choose_ranges(state.cluster(), state, network.spec.ipam.ranges, {});
  if (!ranges) return propagate(ranges);
  network.ranges = std::move(*ranges);
  return network;
}

Result<> check_can_encrypt(const Snapshot& state) {
  for (const auto& [id, node] : state.all<Node>()) {
    if (!node->network_info.wireguard_key.empty()) continue;
    return fail(ErrorKind::unsupported,
                "it is encrypted, and node {} has no WireGuard; install wireguard-tools there, and wireguard-go if the "
                "kernel lacks it",
                node->description.hostname);
  }
  return {};
}

void convert_blob(Converter& converter, const Json& shown, BlobKind kind) {
  const std::string subject = fmt::format("{} {}", kind, shown["Spec"]["Name"].string());
  auto spec = decode_whole<BlobSpec>(shown["Spec"]);
  if (!converter.require(subject, spec)) return;
  if (kind == BlobKind::secret) spec->data = {converter.swarm.raft.secrets.at(shown["ID"].string()).secret};
  converter.require(subject, validate(*spec, kind));
  converter.put(Blob{.id = {shown["ID"].string()}, .meta = meta_of(shown), .kind = kind, .spec = std::move(*spec)});
}

}  // namespace

void convert_networks(Converter& converter) {
  for (const Json& shown : converter.swarm.networks.items()) {
    const std::string subject = "network " + shown["Name"].string();
    auto network = read_network(shown, converter.state());
    if (!converter.require(subject, network)) continue;
    if (is_encrypted(*network) && converter.require(subject, check_can_encrypt(converter.state()))) {
      converter.result.warnings.push_back({{}, subject, "it will be encrypted by WireGuard on 7946/udp, not by IPsec"});
    }
    converter.put(std::move(*network));
  }
}

void convert_blobs(Converter& converter) {
  for (const Json& shown : converter.swarm.secrets.items()) convert_blob(converter, shown, BlobKind::secret);
  for (const Json& shown : converter.swarm.configs.items()) convert_blob(converter, shown, BlobKind::config);
}

}  // namespace shoal::swarm
