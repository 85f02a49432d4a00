// Keeps the table `ip shoal` of one network namespace equal to a Ruleset. Every call blocks.
//
// The kernel's generation ID counts a namespace's transactions. While only our own transactions raise it, the table's
// content is known and only differences are sent. Otherwise the table is replaced in one transaction, which does not
// disturb connections.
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
  // Applies the difference between the rules of a TopologyDelta's two sides. There must be no external changes.
  [[nodiscard]] Result<> apply_delta(Ruleset before, const Ruleset& after);
  [[nodiscard]] Result<> remove();

  // Whether anyone else has changed any table since `set`.
  bool has_external_changes();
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
