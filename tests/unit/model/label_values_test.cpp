// The values of Shoal's labels, as people type them.
#include <gtest/gtest.h>

#include "model/labels/autoscale.hpp"
#include "model/labels/dependencies.hpp"
#include "model/labels/host_options.hpp"
#include "model/labels/port_access.hpp"

namespace shoal {
namespace {

IpRange range_of(std::string_view text) { return IpRange::parse(text).value(); }

TEST(IpRanges, ReadBothFamiliesAndKeepThemApart) {
  EXPECT_EQ(to_string(range_of("[::1]")), "::1");
  EXPECT_EQ(to_string(range_of("2001:DB8::/32")), "2001:db8::/32");
  EXPECT_EQ(range_of("::ffff:10.0.0.1"), range_of("10.0.0.1"));
  EXPECT_TRUE(range_of("10.0.0.0/9").contains(range_of("10.127.0.1")));
  EXPECT_FALSE(range_of("10.0.0.0/9").contains(range_of("10.128.0.1")));
  EXPECT_FALSE(range_of("::/0").overlaps(range_of("0.0.0.0/0")));
  for (const char* text : {"", "localhost", "10.0.0.0/33", "::/129", "10.0.0", "10.0.0.1; flush ruleset"})
    EXPECT_FALSE(IpRange::parse(text)) << text;
}

TEST(PortRules, ALabelWithAProtocolGoesBeforeOneWithout) {
  const PortRules rules{{{"shoal.publish.53.address", " 127.0.0.1 , ::1"}, {"shoal.publish.53/udp.address", "ALL"}}};
  const PortAccess tcp = rules.access_to({.protocol = Protocol::tcp, .target = 5353, .published = 53});
  EXPECT_TRUE(tcp.listens_on(range_of("::1")));
  EXPECT_FALSE(tcp.listens_on(range_of("192.0.2.1")));
  EXPECT_FALSE(rules.access_to({.protocol = Protocol::udp, .target = 5353, .published = 53}).is_restricted());
}

TEST(HostOptions, AreWrittenAsForDockerRun) {
  EXPECT_EQ(parse_devices("/dev/fuse, /dev/sda:/dev/xvda:R,/dev/kvm:rw").value(),
            (std::vector<Device>{
                {"/dev/fuse", "/dev/fuse", "rwm"}, {"/dev/sda", "/dev/xvda", "r"}, {"/dev/kvm", "/dev/kvm", "rw"}}));
  EXPECT_EQ(parse_gpu_request(R"("device=0,2","capabilities=Compute,utility")").value(),
            (GpuRequest{std::nullopt, {"0", "2"}, {"compute", "utility"}}));
  EXPECT_EQ(parse_gpu_request("All").value(), GpuRequest{});
  EXPECT_EQ(parse_byte_size("1.5 GiB").value(), 3 << 29);
  EXPECT_EQ(parse_security_options(R"(No-New-Privileges, seccomp={"a":1,"b":2},apparmor:unconfined)").value(),
            (std::vector<std::string>{"no-new-privileges=true", R"(seccomp={"a":1,"b":2})", "apparmor=unconfined"}));

  for (const char* text : {"fuse", "/etc/shadow", "/dev/../etc", "/dev/a:b", "/dev/a:/b:/c:r"})
    EXPECT_FALSE(parse_devices(text)) << text;
  for (const char* text : {"apparmour=unconfined", "seccomp={bad", "seccomp=profile.json"})
    EXPECT_FALSE(parse_security_options(text)) << text;
  for (const char* text : {"0", "some", "1,device=0", "driver=amd"}) EXPECT_FALSE(parse_gpu_request(text)) << text;
  for (const char* text : {"0", "-1m", "m", "1x", "nan", "1e30"}) EXPECT_FALSE(parse_byte_size(text)) << text;
}

TEST(HostOptions, OnlyThoseThatWeakenAContainerAmountToRoot) {
  EXPECT_EQ(root_equivalent_label({{"shoal.gpus", "all"},
                                   {"shoal.shm-size", "1g"},
                                   {"shoal.privileged", "false"},
                                   {"shoal.security-opt", "no-new-privileges"}}),
            "");
  EXPECT_EQ(root_equivalent_label({{"shoal.privileged", " True"}}), privileged_label);
  EXPECT_EQ(root_equivalent_label({{"shoal.devices", "/dev/fuse"}}), devices_label);
  EXPECT_EQ(root_equivalent_label({{"shoal.security-opt", "no-new-privileges,seccomp=unconfined"}}),
            security_options_label);
}

TEST(AutoscalePolicy, NeedsABoundAndATarget) {
  EXPECT_EQ(AutoscalePolicy::parse(" Min=2, max = 10, CPU=70 %, cooldown=90s").value(),
            (AutoscalePolicy{2, 10, 70, 90s}));
  for (const char* text : {"max=3", "cpu=50", "min=4,max=3,cpu=50", "min=0,max=3,cpu=50", "max=3,cpu=0.5", "mem=1"})
    EXPECT_FALSE(AutoscalePolicy::parse(text)) << text;
}

TEST(DependencyLists, TakeNamesWithACondition) {
  EXPECT_EQ(parse_dependencies("db, cache:Started").value(), (std::vector<Dependency>{{"db"}, {"cache", true}}));
  EXPECT_FALSE(parse_dependencies("db:soon"));
}

}  // namespace
}  // namespace shoal
