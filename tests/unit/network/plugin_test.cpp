#include "network/linux/plugin.hpp"

#include <gtest/gtest.h>

#include "io/async/loop.hpp"
#include "network/sample.hpp"

namespace shoal::network {
namespace {

struct Plugin : testing::Test, Attachments {
  std::map<std::string, Ipv4> links;
  std::optional<Ipv4> gateway;

  Async<Result<>> create(std::string id, Ipv4 address, std::string /*interface_name*/) override {
    links[id] = address;
    co_return Result<>{};
  }
  Async<Result<Attachment>> join(std::string id, std::string /*sandbox*/) override {
    if (!links.contains(id)) co_return fail(ErrorKind::not_found, "no link");
    co_return Attachment{
        .link = "sh" + id, .gateway = gateway, .on_link = std::vector(gateway ? 1 : 0, cidr("169.254.63.53/32"))};
  }
  Async<> note_queried(std::string /*id*/) override { co_return; }
  Async<> destroy(std::string id) override {
    links.erase(id);
    co_return;
  }

  Async<> answer(std::string path, Json request, std::string& text) {
    const auto reply = co_await answer_plugin_call(*this, path, request);
    text = reply ? reply->dump() : std::to_string(static_cast<int>(reply.error().kind));
  }

  // The reply, or the status of the error.
  std::string call(const std::string& path, std::string_view request = "null") {
    std::string text;
    io::run(answer(path, Json::parse(request).value(), text));
    return text;
  }
};

TEST_F(Plugin, EchoesPoolsAndAddressesAndInventsNone) {
  EXPECT_EQ(call("/IpamDriver.RequestPool", R"({"Pool":"10.0.1.0/24"})"),
            R"({"PoolID":"10.0.1.0/24","Pool":"10.0.1.0/24"})");
  EXPECT_EQ(call("/IpamDriver.RequestAddress", R"({"PoolID":"10.0.1.0/24","Address":"10.0.1.7"})"),
            R"({"Address":"10.0.1.7/24"})");
  EXPECT_EQ(call("/IpamDriver.RequestPool", R"({"Pool":""})"), "400");
  EXPECT_EQ(call("/IpamDriver.RequestAddress", R"({"PoolID":"10.0.1.0/24","Address":""})"), "400");
}

TEST_F(Plugin, TakesAnEndpointThroughItsLife) {
  const std::string id = R"({"EndpointID":"e1"})";
  EXPECT_EQ(call("/NetworkDriver.CreateEndpoint", R"({"EndpointID":"e1","Interface":{"Address":"10.0.1.7/24"}})"),
            R"({"Interface":{"MacAddress":"02:42:0a:00:01:07"}})");
  EXPECT_EQ(links.at("e1"), ip("10.0.1.7"));
  EXPECT_EQ(call("/NetworkDriver.Join", id),
            R"({"InterfaceName":{"SrcName":"she1","DstPrefix":"eth"},"DisableGatewayService":true})");
  gateway = ip("10.0.1.1");
  EXPECT_EQ(call("/NetworkDriver.Join", id),
            R"({"InterfaceName":{"SrcName":"she1","DstPrefix":"eth"},"DisableGatewayService":false,)"
            R"("Gateway":"10.0.1.1","StaticRoutes":[{"Destination":"169.254.63.53/32","RouteType":1}]})");
  EXPECT_EQ(call("/NetworkDriver.DeleteEndpoint", id), "{}");
  EXPECT_EQ(call("/NetworkDriver.Join", id), "404");
}

TEST_F(Plugin, RefusesAMacAddressThatTheRouterWouldNotSendTo) {
  EXPECT_EQ(call("/NetworkDriver.CreateEndpoint",
                 R"({"EndpointID":"e1","Interface":{"Address":"10.0.1.7/24","MacAddress":"02:00:00:00:00:01"}})"),
            "400");
  EXPECT_TRUE(links.empty());
}

TEST_F(Plugin, AnswersACallThatIsRepeatedWithoutItsBody) {
  for (const char* path : {"/NetworkDriver.Leave", "/NetworkDriver.DeleteEndpoint", "/IpamDriver.ReleasePool"}) {
    EXPECT_EQ(call(path), "{}") << path;
  }
  EXPECT_EQ(call("/NetworkDriver.CreateEndpoint"), "400");
  EXPECT_EQ(call("/NetworkDriver.AllocateNetwork"), "501");
}

}  // namespace
}  // namespace shoal::network
