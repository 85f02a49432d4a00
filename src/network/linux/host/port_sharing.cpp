#include "network/linux/host/port_sharing.hpp"

#include "network/linux/kernel/nft_ruleset.hpp"
#include "network/linux/kernel/nft_session.hpp"

namespace shoal::network {
namespace {

constexpr std::string_view sharing_table = "ip shoal-import";

constexpr std::string_view sharing_rules = R"(table {table} {{
  set clients {{ type ipv4_addr . inet_service; flags dynamic, timeout; timeout 2m; size 65535; }}
  chain divert_to_{own} {{
    type filter hook input priority 100;
    tcp dport != {shared} accept
    meta l4proto != tcp accept
    tcp flags & (syn | ack) == syn delete @clients {{ ip saddr . tcp sport }}
    tcp flags & (syn | ack) == syn tcp option maxseg size {segment} update @clients {{ ip saddr . tcp sport }}
    ip saddr . tcp sport @clients update @clients {{ ip saddr . tcp sport }} tcp dport set {own}
  }}
  chain disguise {{
    type filter hook output priority raw;
    tcp sport {own} ip daddr . tcp dport @clients tcp sport set {shared}
  }}
}}
)";

}  // namespace

Result<> share_port(std::uint16_t shared, std::uint16_t own) {
  NftSession nft;
  if (nft.run(fmt::format("list chain {} divert_to_{}", sharing_table, own))) return {};
  const auto ran = nft.run(removal_script(sharing_table) + "\n" +
                           fmt::format(sharing_rules, fmt::arg("table", sharing_table), fmt::arg("shared", shared),
                                       fmt::arg("own", own), fmt::arg("segment", shared_port_segment)));
  return ran ? Result<>{} : propagate(ran, fmt::format("sharing port {} with the engine", shared));
}

Result<> stop_sharing_port() {
  const auto ran = NftSession{}.run(removal_script(sharing_table));
  return ran ? Result<>{} : propagate(ran);
}

}  // namespace shoal::network
