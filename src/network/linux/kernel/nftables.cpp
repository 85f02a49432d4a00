#include "network/linux/kernel/nftables.hpp"

#include <arpa/inet.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>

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
  const bool is_known = std::exchange(present_generation_, std::nullopt) == *before;
  const std::string script = is_known ? change_script(present_, wanted) : replacement_script(wanted);
  if (auto ran = run(script); !ran) {
    if (!is_known) return ran;
    log::warning("replacing the whole table after a change failed: {}", ran.error().message);
    return set(std::move(wanted));
  }
  present_ = std::move(wanted);
  present_generation_ = *before + (script.empty() ? 0 : 1);
  return {};
}

Result<> Nftables::apply_delta(Ruleset before, const Ruleset& after) {
  const std::uint32_t known = std::exchange(present_generation_, std::nullopt).value();
  const std::string script = network::apply_delta(present_, std::move(before), after);
  if (auto ran = run(script); !ran) return ran;
  present_generation_ = known + (script.empty() ? 0 : 1);
  return {};
}

Result<> Nftables::remove() {
  present_generation_.reset();
  return run(removal_script());
}

bool Nftables::has_external_changes() {
  const auto now = generation();
  return !now || present_generation_ != *now;
}

// nft normalizes its input, so the wanted table is loaded into a scratch namespace and the two listings are compared.
Result<std::vector<std::string>> Nftables::differences() {
  if (!has_external_changes()) return std::vector<std::string>{};
  const auto scratch = Namespace::create_scratch();
  auto model = scratch ? scratch->enter(Nftables::open) : propagate(scratch);
  if (!model) return propagate(model);
  if (const auto made = model->set(present_); !made) return propagate(made);
  const auto wanted = model->list();
  if (!wanted) return propagate(wanted);
  const auto found = list();
  if (!found) return std::vector<std::string>{"the nftables table `ip shoal` is missing"};
  return compare_listings(*found, *wanted);
}

Result<std::string> Nftables::list() { return session_->run("list table ip shoal"); }

Result<std::uint32_t> Nftables::generation() {
  const auto replies = socket_.fetch({NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_GETGEN, 0, nfgenmsg{}},
                                     "reaching nftables (the kernel needs the module nf_tables)", parse_generation);
  if (!replies) return propagate(replies);
  return replies->at(0);
}

Result<> Nftables::run(const std::string& script) {
  if (script.empty()) return {};
  if (const auto ran = session_->run(script); !ran) return propagate(ran);
  return {};
}

}  // namespace shoal::network
