// Keeps the table `ip shoal` of one network namespace equal to a Ruleset. Every call blocks.
//
// The kernel counts the transactions of a namespace. While that count moves only by our own, the table is known and
// gets just the difference. Otherwise it is replaced whole, in one transaction, which connections do not notice.
#pragma once

#include "network/linux/kernel/netlink.hpp"
#include "network/linux/kernel/nft_ruleset.hpp"
#include "network/linux/kernel/nft_session.hpp"

namespace shoal::network {

class Nftables {
 public:
  // For the namespace that the thread is in.
  [[nodiscard]] static Result<Nftables> open();

  [[nodiscard]] Result<> set(Ruleset wanted);
  // From two excerpts of the table, which must not have been disturbed.
  [[nodiscard]] Result<> amend(Ruleset before, const Ruleset& after);
  [[nodiscard]] Result<> remove();

  // Whether anyone else has changed any table since `set`.
  bool was_disturbed();
  // The sets and chains that are not as `set` left them.
  [[nodiscard]] Result<std::vector<std::string>> differences();

 private:
  explicit Nftables(netlink::Socket socket);
  Result<std::uint32_t> generation();
  Result<std::string> list();
  Result<> run(const std::string& script);

  netlink::Socket socket_;
  std::unique_ptr<NftSession> session_ = std::make_unique<NftSession>();
  Ruleset present_;
  std::optional<std::uint32_t> present_generation_;
};

}  // namespace shoal::network
