#include "model/objects/release.hpp"

#include "base/codec.hpp"

namespace shoal {

Release this_release() {
  constexpr auto all = names(Feature{});
  return {.version = SHOAL_VERSION, .features = {all.begin(), all.end()}};
}

bool has_feature(const Release& release, Feature feature) {
  return release.features.contains(std::string{to_string(feature)});
}

Fields<Release> Release::fields() {
  return {field<&Release::version>("Version"), field<&Release::features>("Features")};
}

}  // namespace shoal
