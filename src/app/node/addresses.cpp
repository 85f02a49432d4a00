#include "app/node/addresses.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "network/host.hpp"

namespace shoal::app {
namespace {

struct AddressFlag {
  std::optional<Ipv4> address;  // Absent if the flag was omitted or is a wildcard address.
  std::uint16_t port = 0;
};

Result<AddressFlag> resolve(std::string_view flag, std::string_view text,
                            const std::vector<HostInterface>& interfaces) {
  const auto parsed = HostPort::parse(text);
  if (!parsed) return propagate(parsed, flag);
  const auto& [host, port] = *parsed;
  if (host.empty() || host == "0.0.0.0" || host == "::") return AddressFlag{.port = port};
  if (const auto address = Ipv4::parse(host)) return AddressFlag{*address, port};
  const auto interface = std::ranges::find(interfaces, host, &HostInterface::name);
  if (interface != interfaces.end()) return AddressFlag{interface->address, port};
  return fail(ErrorKind::invalid, "{} must be an IPv4 address or an interface that has one, and \"{}\" is neither",
              flag, host);
}

struct AddressFlags {
  AddressFlag listen;
  AddressFlag advertise;
  AddressFlag data_path;
};

Result<AddressFlags> resolve_all(const NodeAddresses& given, const std::vector<HostInterface>& interfaces) {
  const auto listen = resolve("--listen-addr", given.listen, interfaces);
  const auto advertise = resolve("--advertise-addr", given.advertise, interfaces);
  const auto data_path = resolve("--data-path-addr", given.data_path, interfaces);
  for (const auto* each : {&listen, &advertise, &data_path}) {
    if (!*each) return propagate(*each);
  }
  return AddressFlags{*listen, *advertise, *data_path};
}

bool may_reach_other_nodes(const HostInterface& interface) {
  const bool is_engine_bridge =
      interface.name.starts_with("docker") || interface.name.starts_with("br-") || interface.name == "vEthernet (nat)";
  return !is_engine_bridge && is_routable(interface.address);
}

// Fails rather than guesses if there are several: of a public and a private address, either may be the wrong one.
Result<Ipv4> only_address(std::vector<HostInterface> interfaces) {
  std::erase_if(interfaces, [](const auto& interface) { return !may_reach_other_nodes(interface); });
  if (interfaces.size() == 1) return interfaces.front().address;
  std::vector<std::string> found;
  found.reserve(interfaces.size());
  for (const auto& [name, address] : interfaces) found.push_back(fmt::format("{} on {}", address, name));
  // The docker CLI recognises the opening words, and adds "specify one with --advertise-addr".
  return fail(ErrorKind::invalid, "could not choose an IP address to advertise since this system has {}",
              found.empty() ? "none" : fmt::format("multiple addresses ({})", join(found, " and ")));
}

}  // namespace

std::vector<HostInterface> host_interfaces() {
  std::vector<HostInterface> interfaces;
  for (const network::HostAddress& held : network::host_addresses())
    interfaces.push_back({held.adapter, held.address.address});
  return interfaces;
}

Result<CandidateAddresses> choose_candidate_addresses(const NodeAddresses& given,
                                                      const std::vector<HostInterface>& interfaces) {
  const auto resolved = resolve_all(given, interfaces);
  if (!resolved) return propagate(resolved);
  const auto& [listen, advertise, data_path] = *resolved;
  const auto chosen = advertise.address ? advertise.address : listen.address;
  const std::uint16_t port = listen.port != 0 ? listen.port : default_control_port;
  return CandidateAddresses{{to_string(listen.address.value_or(Ipv4{})), port},
                            {chosen ? to_string(*chosen) : "", advertise.port != 0 ? advertise.port : port}};
}

Result<ManagerAddresses> choose_manager_addresses(const NodeAddresses& given,
                                                  const std::vector<HostInterface>& interfaces) {
  const auto candidate = choose_candidate_addresses(given, interfaces);
  if (!candidate) return propagate(candidate);
  const auto& [listen, advertise] = *candidate;
  const Result<Ipv4> address = advertise.host.empty() ? only_address(interfaces) : Ipv4::parse(advertise.host);
  if (!address) return propagate(address);
  return ManagerAddresses{.listen = listen,
                          .advertise = {to_string(*address), advertise.port},
                          .data_path = choose_worker_address(given, interfaces)->value_or(*address)};
}

Result<std::optional<Ipv4>> choose_worker_address(const NodeAddresses& given,
                                                  const std::vector<HostInterface>& interfaces) {
  const auto resolved = resolve_all(given, interfaces);
  if (!resolved) return propagate(resolved);
  for (const AddressFlag& each : {resolved->data_path, resolved->advertise, resolved->listen}) {
    if (each.address) return each.address;
  }
  return std::nullopt;
}

bool pins_data_path(const NodeAddresses& given, const std::vector<HostInterface>& interfaces) {
  const auto resolved = resolve_all(given, interfaces);
  return resolved && resolved->data_path.address;
}

Result<HostPort> parse_manager_address(std::string_view text) {
  auto address = HostPort::parse(text);
  if (!address) return address;
  if (address->host.empty()) return fail(ErrorKind::invalid, "the manager's address \"{}\" has no host", text);
  if (address->port == 0) address->port = default_control_port;
  return address;
}

}  // namespace shoal::app
