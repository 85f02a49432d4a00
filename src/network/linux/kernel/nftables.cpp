#include "network/linux/kernel/nftables.hpp"

#include <arpa/inet.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>

#include <algorithm>

#include "base/log.hpp"
#include "network/linux/kernel/namespace.hpp"

namespace shoal::network {
namespace {

std::optional<std::uint32_t> parse_generation(const nfgenmsg& /*header*/, const netlink::Attributes& attributes) {
  return ntohl(attributes.get<std::uint32_t>(NFTA_GEN_ID).value_or(0));
}

}  // namespace

Nftables::Nftables(netlink::Socket socket) : socket_(std::move(socket)) {}

Result<Nftables> Nftables::open() {
  // Open our netlink socket first, as a test: libnftables exits the process if it cannot open its own.
  auto socket = netlink::Socket::open(NETLINK_NETFILTER);
  if (!socket) return propagate(socket);
  return Nftables{std::move(*socket)};
}

Result<> Nftables::set(Ruleset wanted) {
  const auto before = generation();
  if (!before) return propagate(before);
  if (std::exchange(generation_, *before) != *before) {
    for (auto& [name, table] : tables_) table.is_known = false;
  }
  Table& table = tables_.try_emplace(wanted.table, Table{.rules = {.table = wanted.table}}).first->second;
  const bool is_known = std::exchange(table.is_known, false);
  const std::string script = is_known ? change_script(table.rules, wanted) : replacement_script(wanted);
  if (auto ran = run(script); !ran) {
    if (!is_known) return ran;
    log::warning("replacing the whole table after a change failed: {}", ran.error().message);
    return set(std::move(wanted));
  }
  table = {std::move(wanted), true};
  return {};
}

Result<> Nftables::apply_delta(Ruleset before, const Ruleset& after) {
  Table& table = tables_.at(after.table);
  auto ran = run(network::apply_delta(table.rules, std::move(before), after));
  table.is_known = ran.has_value();
  return ran;
}

Result<> Nftables::remove() {
  tables_.erase(std::string{main_nft_table});
  return run(removal_script(main_nft_table));
}

bool Nftables::has_external_changes() {
  const auto now = generation();
  return !now || generation_ != *now || tables_.empty() ||
         std::ranges::any_of(tables_, [](const auto& entry) { return !entry.second.is_known; });
}

Result<std::vector<std::string>> Nftables::differences() {
  std::vector<std::string> all;
  if (!has_external_changes()) return all;
  if (tables_.empty()) return differences(Ruleset{});
  for (const auto& [name, table] : tables_) {
    auto found = differences(table.rules);
    if (!found) return found;
    std::ranges::move(*found, std::back_inserter(all));
  }
  return all;
}

// nft normalizes its input, so the wanted table is loaded into a scratch namespace and the two listings are compared.
// A netdev table cannot be loaded there, because it names the links of this namespace.
Result<std::vector<std::string>> Nftables::differences(const Ruleset& wanted) {
  const auto found = list(wanted.table);
  if (!found) return std::vector{fmt::format("the nftables table `{}` is missing", wanted.table)};
  if (wanted.table.starts_with("netdev ")) return compare_outline(*found, wanted);
  const auto scratch = Namespace::create_scratch();
  auto model = scratch ? scratch->enter(Nftables::open) : propagate(scratch);
  if (!model) return propagate(model);
  if (const auto made = model->set(wanted); !made) return propagate(made);
  const auto listed = model->list(wanted.table);
  if (!listed) return propagate(listed);
  return compare_listings(*found, *listed);
}

Result<std::string> Nftables::list(std::string_view table) {
  return session_->run(fmt::format("list table {}", table));
}

Result<std::uint32_t> Nftables::generation() {
  const auto replies = socket_.fetch({NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_GETGEN, 0, nfgenmsg{}},
                                     "reaching nftables (the kernel needs the module nf_tables)", parse_generation);
  if (!replies) return propagate(replies);
  return replies->at(0);
}

Result<> Nftables::run(const std::string& script) {
  if (script.empty()) return {};
  if (const auto ran = session_->run(script); !ran) return propagate(ran);
  if (generation_) ++*generation_;
  return {};
}

}  // namespace shoal::network
