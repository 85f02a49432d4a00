#include "agent/tasks/lan_addresses.hpp"

#include <algorithm>

#include "agent/tasks/endpoints.hpp"
#include "base/codec.hpp"
#include "io/http/url.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::agent {
namespace {

constexpr std::size_t max_lan_candidates = 4096;

Async<Result<std::optional<network::LanClaim>>> claim_on(TaskContext& context, std::string network) {
  const Instant listed_at = io::now();
  auto inspect = context.engine.call("GET", "/networks/" + io::escape(network));
  const auto found = co_await inspect;
  if (!found) co_return propagate(found);
  const network::LanCandidates candidates{(*found)["Options"]["parent"].string(), free_addresses_of(*found), listed_at};
  if (candidates.parent_link.empty() || candidates.addresses.size() < 2) co_return std::nullopt;
  auto claim = co_await context.data_plane.claim_lan_address(candidates);
  co_return claim;
}

}  // namespace

std::vector<Ipv4> free_addresses_of(const Json& engine_network) {
  if (engine_network["IPAM"]["Driver"].string() != "default") return {};
  std::set<Ipv4> used;
  for (const auto& [id, endpoint] : engine_network["Containers"].members()) {
    if (const auto address = Cidr::parse(endpoint["IPv4Address"].string())) used.insert(address->address);
  }
  std::vector<Ipv4> addresses;
  for (const Json& config : engine_network["IPAM"]["Config"].items()) {
    const auto range = from_json<IpamRange>(config);
    if (!range || !range->subnet) continue;  // It is for IPv6.
    const Cidr span = range->range.value_or(*range->subnet);
    bool lacks_gateway = !range->gateway;  // The engine then takes the first address for it.
    for (std::uint64_t offset = 0; offset < span.size() && addresses.size() < max_lan_candidates; ++offset) {
      const Ipv4 address = span.first() + static_cast<std::uint32_t>(offset);
      if (is_allocatable(*range, address) && !std::exchange(lacks_gateway, false) && !used.contains(address))
        addresses.push_back(address);
    }
  }
  return addresses;
}

Async<Result<std::vector<network::LanClaim>>> choose_lan_addresses(TaskContext& context, const AssignedTask& assigned,
                                                                   std::string container) {
  std::vector<network::LanClaim> claims;
  const Topology& topology = assigned.view->topology;
  for (const NetworkAttachment& attachment : assigned.task_template.spec.networks) {
    const Network* network = find_in(topology.networks, attachment.target);
    if (network == nullptr || !is_on_lan(*network)) continue;
    const std::string name = backing_name(*network);
    auto claim = co_await claim_on(context, name);
    if (!claim) co_return propagate(claim);
    if (!*claim) continue;

    Json settings = attachment_settings(attachment, *network);
    const Json own_settings = settings;
    settings.edit("IPAMConfig").set("IPv4Address", to_string((*claim)->address));
    auto done = co_await engine::disconnect_container(context.engine, container, name);
    if (done) done = co_await engine::connect_container(context.engine, container, name, settings);
    // An engine takes a fixed address only on a network whose subnet was given.
    if (!done) done = co_await engine::connect_container(context.engine, container, name, own_settings);
    if (!done) co_return propagate(done);
    claims.push_back(std::move(**claim));
  }
  co_return claims;
}

}  // namespace shoal::agent
