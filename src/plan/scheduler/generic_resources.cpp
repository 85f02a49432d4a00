#include "plan/scheduler/generic_resources.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace shoal::plan {
namespace {

// The generic resources of a node that one task is to get.
class GenericShare {
 public:
  GenericShare(const Node& node, const NodeLoad& load) : offered_(node.description.resources.generic), load_(load) {}

  bool claim(const NamedResource& wanted) {
    const bool is_offered = std::ranges::count(offered_, wanted, &GenericResource::named) > 0;
    return is_offered && (is_claimed(wanted) || claim_if_free(wanted));
  }

  // The node offers the units either as a count or by name.
  bool claim(const std::string& kind, std::int64_t missing) {
    for (const auto& [named, discrete] : offered_) {
      if (missing == 0) break;
      if (discrete && discrete->kind == kind) {
        const auto used = load_.discrete_resources.find(kind);
        claimed_.push_back({.discrete = DiscreteResource{kind, missing}});
        return fits(missing, discrete->value, used != load_.discrete_resources.end() ? used->second : 0);
      }
      if (named && named->kind == kind && claim_if_free(*named)) --missing;
    }
    return missing == 0;
  }

  bool claim(const GpuRequest& request) {
    std::vector<NamedResource> gpus;
    for (const GenericResource& unit : offered_) {
      if (unit.named && is_gpu(*unit.named)) gpus.push_back(*unit.named);
    }
    for (const std::string& device : request.devices) {
      const std::size_t by_uuid = std::ranges::find(gpus, device, &NamedResource::value) - gpus.begin();
      const std::size_t position = parse_integer<std::size_t>(device).value_or(by_uuid);
      if (position >= gpus.size() || !claim(gpus[position])) return false;
    }
    std::size_t missing = request.devices.empty() ? request.count.value_or(gpus.size()) : 0;
    for (const NamedResource& gpu : gpus) {
      if (missing > 0 && claim_if_free(gpu)) --missing;
    }
    return missing == 0 && !gpus.empty();
  }

  std::vector<GenericResource> take() { return std::move(claimed_); }

 private:
  bool is_claimed(const NamedResource& unit) const { return claimed_names_.contains({unit.kind, unit.value}); }

  bool claim_if_free(const NamedResource& unit) {
    if (load_.named_resources.contains({unit.kind, unit.value}) ||
        !claimed_names_.emplace(unit.kind, unit.value).second)
      return false;
    claimed_.push_back({.named = unit});
    return true;
  }

  const std::vector<GenericResource>& offered_;
  const NodeLoad& load_;
  std::vector<GenericResource> claimed_;
  std::set<std::pair<std::string, std::string>> claimed_names_;
};

}  // namespace

// Units that are asked for by name come first, so that a count does not take them. Counts of one kind add up.
std::optional<std::vector<GenericResource>> generic_share(const Resources& wanted,
                                                          const std::optional<GpuRequest>& gpus, const Node& node,
                                                          const NodeLoad& load) {
  GenericShare share{node, load};
  std::map<std::string, std::int64_t> counts;
  for (const auto& [named, discrete] : wanted.generic) {
    if (named && !share.claim(*named)) return std::nullopt;
    if (discrete) counts[discrete->kind] += discrete->value;
  }
  for (const auto& [kind, count] : counts) {
    if (!share.claim(kind, count)) return std::nullopt;
  }
  if (gpus && !share.claim(*gpus)) return std::nullopt;
  return share.take();
}

}  // namespace shoal::plan
