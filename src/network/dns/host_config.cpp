#include "network/dns/host_config.hpp"

#include <span>

#include "base/text.hpp"
#include "network/dns/message.hpp"

namespace shoal::network::dns {
namespace {

std::vector<std::string> domains(std::span<const std::string_view> written) {
  std::vector<std::string> all;
  for (std::string_view domain : written) {
    if (domain.ends_with('.')) domain.remove_suffix(1);
    if (!domain.empty()) all.push_back(to_lower(domain));
  }
  return all;
}

}  // namespace

HostConfig parse_resolv_conf(std::string_view text) {
  HostConfig config;
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = words(line.substr(0, line.find_first_of("#;")));
    if (fields.size() < 2) continue;
    if (fields[0] == "nameserver") config.servers.push_back({std::string{fields[1]}, port});
    if (fields[0] == "search" || fields[0] == "domain") config.search = domains(std::span{fields}.subspan(1));
  }
  if (config.servers.empty()) config.servers.push_back({"127.0.0.1", port});
  return config;
}

}  // namespace shoal::network::dns
