#include "agent/attachments/attachment_diff.hpp"

#include <gtest/gtest.h>

#include "agent/tasks/resolv_conf.hpp"

#include "model/view/backing_network.hpp"

namespace shoal::agent {
namespace {

constexpr Ipv4 gateway = Ipv4::of(10, 0, 1, 1);

class AttachmentDiffTest : public ::testing::Test {
 protected:
  AttachmentDiffTest() {
    view.topology.networks.emplace(network.id, share(network));
    view.leases.emplace(lease,
                        share(Lease{.id = lease, .network = network.id, .address = *Cidr::parse("10.0.1.9/24")}));
  }

  Json container(const std::string& id, bool running, const char* address = "10.0.1.9") const {
    Json json =
        Json::Object{{"Id", id}, {"Name", "/name-" + id}, {"ResolvConfPath", "/containers/" + id + "/resolv.conf"}};
    json.edit("State").set("Running", running);
    json.edit("NetworkSettings")
        .edit("Networks")
        .edit(backing_name(network))
        .edit("IPAMConfig")
        .set("IPv4Address", address);
    return json;
  }

  const Network network{
      .id = {random_id()}, .spec = {.name = "shared"}, .ranges = {{*Cidr::parse("10.0.1.0/24"), {}, gateway}}};
  const LeaseId lease{"lease"};
  View view;
};

TEST_F(AttachmentDiffTest, ALeaseIsGivenBackOnlyIfIdleAndUnused) {
  EXPECT_TRUE(diff_attachments(view, {}, {}).changes.empty());
  EXPECT_EQ(diff_attachments(view, {}, {lease}).changes.at(lease), std::nullopt);
  EXPECT_EQ(diff_attachments(view, {container("a", false)}, {lease}).changes.at(lease)->container, "a");
}

TEST_F(AttachmentDiffTest, OfAContainerAndItsReplacementTheRunningOneHoldsTheLease) {
  EXPECT_EQ(diff_attachments(view, {container("old", true), container("new", false)}, {}).changes.at(lease)->container,
            "old");
  EXPECT_EQ(diff_attachments(view, {container("old", false), container("new", true)}, {}).changes.at(lease)->container,
            "new");
}

TEST_F(AttachmentDiffTest, OnlyARunningContainerWithoutALeaseIsEvicted) {
  const AttachmentDiff diff =
      diff_attachments(view, {container("a", true, "10.0.1.5"), container("b", false, "10.0.1.6")}, {});
  EXPECT_EQ(diff.evictions, (std::vector<Eviction>{{"a", backing_name(network)}}));
}

TEST_F(AttachmentDiffTest, OnlyTheEnginesOwnResolvConfOfAConnectedContainerIsEdited) {
  Json guest = container("abc123", true);
  EXPECT_EQ(diff_attachments(view, {guest}, {}).resolvers.at("/containers/abc123/resolv.conf"), gateway);

  Json mounted = guest;
  mounted.set("ResolvConfPath", "/etc/resolv.conf");
  EXPECT_TRUE(diff_attachments(view, {mounted}, {}).resolvers.empty());
  guest.edit("HostConfig").edit("Dns").push_back("10.0.1.1");
  EXPECT_TRUE(diff_attachments(view, {guest}, {}).resolvers.empty());
}

TEST(ResolvConf, OurLineComesAndGoesWithoutTouchingTheRest) {
  const std::string original = "nameserver 127.0.0.11\noptions ndots:0\n";
  const std::string edited = with_resolver(original, gateway);
  EXPECT_TRUE(edited.ends_with("\nnameserver 10.0.1.1\n" + original));
  EXPECT_EQ(with_resolver(edited, gateway), edited);
  EXPECT_EQ(with_resolver(edited, std::nullopt), original);
}

}  // namespace
}  // namespace shoal::agent
