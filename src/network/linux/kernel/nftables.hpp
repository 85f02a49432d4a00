// Keeps Shoal's tables in one network namespace equal to Rulesets. Every call blocks.
//
// The kernel's generation ID counts a namespace's transactions. While only our own transactions raise it, the tables'
// content is known and only differences are sent. Otherwise a table is replaced in one transaction, which does not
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
  // Removes `main_nft_table`.
  [[nodiscard]] Result<> remove();

  // See NftSession.
  bool release_memory() { return session_->release_memory(); }

  // Whether anyone else has changed any table since `set`.
  bool has_external_changes();
  // The sets and chains that are not as `set` left them.
  [[nodiscard]] Result<std::vector<std::string>> differences();

 private:
  struct Table {
    Ruleset rules;
    bool is_known = false;  // The kernel had these rules at `generation_`.
  };

  explicit Nftables(netlink::Socket socket);
  Result<std::uint32_t> generation();
  Result<std::string> list(std::string_view table);
  Result<std::vector<std::string>> differences(const Ruleset& wanted);
  Result<> run(const std::string& script);

  netlink::Socket socket_;
  std::unique_ptr<NftSession> session_ = std::make_unique<NftSession>();
  std::map<std::string, Table> tables_;
  std::optional<std::uint32_t> generation_;
};

}  // namespace shoal::network
