#include "model/objects/release.hpp"

#include <gtest/gtest.h>

#include "base/codec.hpp"
#include "model/objects/node.hpp"

namespace shoal {
namespace {

TEST(Release, OfThisBinaryHasAVersionAndEveryFeature) {
  const Release release = this_release();
  EXPECT_FALSE(release.version.empty());
  for (const char* name : names(Feature{})) EXPECT_TRUE(has_feature(release, parse_enum<Feature>(name).value()));
}

TEST(Release, OfANodeThatAnnouncedNoneHasNoFeaturesAndIsNotStored) {
  const Node node = decode<Node>(R"({"ID":"n1"})").value();
  EXPECT_FALSE(has_feature(node.release, Feature::volume_release));
  EXPECT_FALSE(encode(node).contains("Release"));
}

TEST(Release, IsStoredWithItsNode) {
  const Node node{.id = {"n1"}, .release = this_release()};
  EXPECT_EQ(decode<Node>(encode(node)).value().release, node.release);
}

TEST(Release, KeepsTheFeaturesOfANewerOne) {
  const std::string json = R"({"Version":"9.0.0","Features":["blob_rollback","not_known_yet"]})";
  const Release release = decode<Release>(json).value();
  EXPECT_TRUE(has_feature(release, Feature::blob_rollback));
  EXPECT_FALSE(has_feature(release, Feature::volume_release));
  EXPECT_EQ(encode(release), json);
}

TEST(Release, RefusesFeaturesThatAreNotAListOfStrings) {
  EXPECT_FALSE(decode<Release>(R"({"Features":"blob_rollback"})").has_value());
  EXPECT_FALSE(decode<Release>(R"({"Features":[1]})").has_value());
}

}  // namespace
}  // namespace shoal
