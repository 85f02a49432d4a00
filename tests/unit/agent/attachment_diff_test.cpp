#include "agent/attachments/attachment_diff.hpp"

#include <gtest/gtest.h>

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
    Json json = Json::Object{{"Id", id}, {"Name", "/name-" + id}};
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

TEST_F(AttachmentDiffTest, TheGatewayThatTheReleaseStoredIsNotANameServerOfTheUsers) {
  Json guest = container("a", true);
  const auto servers = [&] {
    const AttachedContainer holder = diff_attachments(view, {guest}, {}).changes.at(lease).value();
    return std::pair{holder.has_other_resolver, holder.has_own_nameservers};
  };
  EXPECT_EQ(servers(), std::pair(true, false));
  guest.edit("HostConfig").edit("Dns").push_back("10.0.1.1");
  EXPECT_EQ(servers(), std::pair(false, false));
  guest.edit("HostConfig").edit("Dns").push_back("192.0.2.1");
  EXPECT_EQ(servers(), std::pair(true, true));
}

TEST_F(AttachmentDiffTest, OnlyAContainerWithNetAdminMayForward) {
  const std::pair<const char*, bool> cases[] = {{R"({"CapAdd":["NET_RAW"]})", false},
                                                {R"({"CapAdd":["net_admin"],"CapDrop":["ALL"]})", true},
                                                {R"({"CapAdd":["ALL"],"CapDrop":["CAP_NET_ADMIN"]})", false},
                                                {R"({"Privileged":true})", true}};
  for (const auto& [host_config, may_forward] : cases) {
    Json guest = container("a", true);
    guest.set("HostConfig", Json::parse(host_config).value());
    EXPECT_EQ(diff_attachments(view, {guest}, {}).changes.at(lease)->may_forward, may_forward) << host_config;
  }
}

}  // namespace
}  // namespace shoal::agent
