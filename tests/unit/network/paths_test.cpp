#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "network/paths/keys.hpp"
#include "network/paths/path_discovery.hpp"
#include "network/sample.hpp"

namespace shoal::network {
namespace {

// Runs PathDiscovery instances on a simulated network without delay. Node N has the number N + 1, and node 0 is the
// hub.
class Paths : public testing::Test {
 protected:
  struct Host {
    Keys keys = make_keys();
    Peer peer;
    Ipv4 outer;  // What other sites see.
    std::optional<Ipv4> inner;
    int site = 0;
    std::set<ProbeTransport> closed;  // Blocked for unsolicited packets from other sites.
    bool is_running = true;
    std::optional<PathDiscovery> discovery;
    Instant next_round;
  };

  Host& add(const char* outer, const char* inner = nullptr, int site = 0) {
    const auto number = static_cast<NodeNumber>(hosts.size() + 1);
    Host& host = hosts.emplace_back(Host{.outer = ip(outer), .site = site});
    host.peer = {.id = {fmt::format("n{}", number)},
                 .number = number,
                 .address = host.outer,
                 .probe_key = public_key_of(host.keys.probe),
                 .wireguard_key = public_key_of(host.keys.wireguard)};
    if (inner != nullptr) host.peer.other_addresses = {*(host.inner = ip(inner))};
    host.discovery.emplace(host.keys.probe, random());
    return host;
  }

  Topology view_of(const Host& self) const {
    Topology topology{
        .settings = {.self = self.peer.id, .data_path_port = 4789, .encryption = encryption, .hub = {"n1"}},
        .paths = self.discovery->paths()};
    for (const Host& host : hosts) Sample::add(topology.peers, host.peer);
    return topology;
  }

  void announce() {
    for (Host& host : hosts) host.discovery->set_topology(view_of(host), 1500, now);
  }

  void restart(Host& host) {
    const Topology saved = load_topology(save_topology(view_of(host))).value();
    host.discovery.emplace(host.keys.probe, random()).set_topology(saved, 1500, now);
    host.is_running = true;
  }

  void advance(Duration span, const std::function<void()>& check = [] {}) {
    for (const Instant end = now + span; now < end; now += 10ms) {
      for (Host& host : hosts) {
        if (!host.is_running || now < host.next_round) continue;
        host.next_round = now + 1h;
        for (const OutgoingPacket& ping : host.discovery->pings_due(now)) carry(host, ping, false);
        host.next_round = std::min(host.next_round, now + host.discovery->tick_interval(now));
      }
      check();
    }
  }

  static Path path(const Host& from, const Host& to) { return from.discovery->paths().at(to.peer.id); }
  static std::optional<Ipv4> direct(const Host& from, const Host& to) {
    const auto route = path(from, to).direct;
    return route ? std::optional{route->address} : std::nullopt;
  }

  std::deque<Host> hosts;
  Instant now{1h};
  Encryption encryption = Encryption::none;
  std::size_t wire_mtu = 1500;
  double loss = 0;
  std::size_t sent = 0;

 private:
  static bool have_tunnel(const Host& a, const Host& b) { return path(a, b).wireguard && path(b, a).wireguard; }

  void carry(const Host& from, const OutgoingPacket& packet, bool is_pong) {
    ++sent;
    const PathCandidate& candidate = packet.candidate;
    const std::size_t size =
        packet.datagram.size() + 28 + (candidate.transport >= ProbeTransport::tunnel ? wireguard_overhead : 0);
    if (size > wire_mtu || std::bernoulli_distribution{loss}(random)) return;
    for (Host& to : hosts) {
      if (&to == &from) continue;
      const bool is_meant = to.peer.number == packet.peer;
      const bool is_open = !to.closed.contains(candidate.transport) ||
                           (is_pong && candidate.transport == ProbeTransport::wireguard) ||
                           (candidate.transport == ProbeTransport::wireguard && path(to, from).wireguard);
      if (candidate.transport == ProbeTransport::tunnel && is_meant && have_tunnel(from, to)) deliver(to, packet, {});
      if (candidate.transport == ProbeTransport::hub && is_meant && have_tunnel(from, hosts[0]) &&
          have_tunnel(to, hosts[0]))
        deliver(to, packet, {});
      if (candidate.address == to.inner && from.site == to.site && from.inner) deliver(to, packet, *from.inner);
      if (candidate.address == to.outer && is_open) deliver(to, packet, from.outer);
    }
  }

  void deliver(Host& to, const OutgoingPacket& packet, Ipv4 source) {
    if (!to.is_running) return;
    const ReceiveResult result = to.discovery->receive(packet.datagram, source, wireguard_port, now);
    if (result.needs_tick) to.next_round = now;
    if (result.pong) carry(to, *result.pong, true);
  }

  std::mt19937_64 random{testing::UnitTest::GetInstance()->random_seed() + 1U};
};

TEST_F(Paths, PreferThePrivateAddressButOnlyIfTheRightNodeAnswersThere) {
  const Host& far = add("203.0.113.1", "10.0.0.5", 1);
  const Host& twin = add("203.0.113.2", "10.0.0.5", 2);
  const Host& near = add("203.0.113.3", "10.0.0.6", 2);
  announce();
  advance(1s);
  EXPECT_EQ(direct(near, twin), twin.inner);
  EXPECT_EQ(direct(near, far), far.outer);
  EXPECT_EQ(path(near, far).sources, std::vector{far.outer});
  EXPECT_EQ(path(far, near).seen_as, far.outer);
  EXPECT_EQ(path(near, far).wireguard, std::nullopt) << "nothing calls for it";
}

TEST_F(Paths, GoToAndFromAPinnedAddress) {
  const Host& one = add("203.0.113.1", "10.0.0.5");
  Host& pinned = add("203.0.113.2", "10.0.0.6");
  pinned.peer.is_pinned = true;
  pinned.peer.other_addresses.clear();
  announce();
  advance(2s);
  EXPECT_EQ(direct(one, pinned), pinned.outer);
  EXPECT_EQ(direct(pinned, one), one.outer);
}

TEST_F(Paths, FollowAMovedAddressWithoutTheManager) {
  const Host& one = add("203.0.113.1");
  Host& other = add("203.0.113.2");
  announce();
  advance(1min);
  other.outer = ip("203.0.113.99");
  const Instant moved = now;
  advance(5s);
  EXPECT_EQ(direct(one, other), other.outer);
  EXPECT_EQ(direct(other, one), one.outer);
  EXPECT_EQ(path(one, other).sources, std::vector{other.outer});
  EXPECT_GE(other.discovery->moved_at(), moved);
}

TEST_F(Paths, UseWireGuardOrTheHubWhenNoPortIsOpenAndSurviveDaemonRestarts) {
  const Host& hub = add("203.0.113.1");
  for (const char* address : {"203.0.113.2", "203.0.113.3"})
    add(address).closed = {ProbeTransport::vxlan, ProbeTransport::wireguard};
  announce();
  advance(6s);
  EXPECT_EQ(path(hosts[1], hub).encrypted, (EncryptedRoute{false, wireguard_mtu}));
  EXPECT_EQ(path(hosts[1], hosts[2]).encrypted, (EncryptedRoute{true, wireguard_mtu}));
  EXPECT_EQ(direct(hub, hosts[1]), std::nullopt);

  const auto all_paths = [&] {
    return std::vector{hub.discovery->paths(), hosts[1].discovery->paths(), hosts[2].discovery->paths()};
  };
  const auto before = all_paths();
  const auto is_unchanged = [&] { ASSERT_TRUE(all_paths() == before); };
  for (Host& host : hosts) {
    host.is_running = false;
    advance(40s, is_unchanged);
    restart(host);
    advance(5s, is_unchanged);
  }
}

TEST_F(Paths, UseTheHubOnlyWhileAPairIsCutOff) {
  for (const char* address : {"203.0.113.1", "203.0.113.2", "203.0.113.3"}) add(address);
  announce();
  advance(2s);
  for (Host* host : {&hosts[1], &hosts[2]}) host->closed = {ProbeTransport::vxlan, ProbeTransport::wireguard};
  advance(20s);
  EXPECT_EQ(direct(hosts[1], hosts[2]), std::nullopt);
  EXPECT_EQ(path(hosts[1], hosts[2]).encrypted, (EncryptedRoute{true, wireguard_mtu}));
  for (Host& host : hosts) host.closed = {};
  advance(2min);
  for (const Host& host : hosts) {
    for (const auto& [peer, found] : host.discovery->paths())
      EXPECT_TRUE(found.direct && !found.encrypted && !found.wireguard) << to_string(peer);
  }
}

TEST_F(Paths, HaveNoDirectRouteWhenAllNetworksAreEncrypted) {
  const Host& one = add("203.0.113.1");
  const Host& other = add("203.0.113.2");
  announce();
  advance(2s);
  encryption = Encryption::all;
  announce();
  EXPECT_EQ(path(one, other), Path{}) << "at once";
  advance(2s);
  EXPECT_TRUE(path(one, other).encrypted && !path(one, other).direct && path(one, other).sources.empty());
}

TEST_F(Paths, DiscoverTheExactMtu) {
  const Host& one = add("203.0.113.1");
  const Host& other = add("203.0.113.2");
  encryption = Encryption::some;
  announce();
  for (const std::uint32_t mtu : {1280, 1499, 700, 1500, 1281}) {
    wire_mtu = mtu;
    advance(15s);
    EXPECT_EQ(path(one, other).direct->mtu, mtu);
    EXPECT_EQ(path(one, other).encrypted->mtu, std::min((mtu - wireguard_overhead) / 16 * 16, wireguard_mtu));
  }
}

TEST_F(Paths, AreStableUnderPacketLossAndSendFewProbes) {
  const Host& one = add("203.0.113.1", "10.0.0.5");
  const Host& other = add("203.0.113.2", "10.0.0.6");
  announce();
  advance(5s);
  sent = 0;
  advance(1min);
  EXPECT_LT(sent, 60 * 6) << "a ping and a pong each way each second, and a few more";
  loss = 0.02;
  const Path before = path(one, other);
  advance(5min, [&] { ASSERT_EQ(path(one, other).direct, before.direct); });
}

TEST_F(Paths, ReachAPeerBeforeAndAfterItReportsItsKey) {
  const Host& one = add("203.0.113.1");
  const Host& joiner = add("203.0.113.2");
  for (Host& host : hosts) host.peer.probe_key = {};
  const auto holds = [&] { ASSERT_EQ(direct(one, joiner), joiner.outer); };
  announce();
  advance(1s, holds);
  for (Host& host : hosts) host.peer.probe_key = public_key_of(host.keys.probe);
  announce();
  advance(10s, holds);
}

TEST_F(Paths, MustBeVerifiedSoonAfterAPeerReportsItsKey) {
  const Host& one = add("203.0.113.1");
  Host& joiner = add("203.0.113.2");
  const Bytes key = std::exchange(joiner.peer.probe_key, {});
  announce();
  joiner.peer.probe_key = key;
  joiner.is_running = false;
  announce();
  advance(8s);
  EXPECT_EQ(path(one, joiner), Path{});
}

TEST_F(Paths, AreNotProvenByAForgedOrAStaleAnswer) {
  Host& one = add("203.0.113.1");
  Host& other = add("203.0.113.2");
  announce();
  const std::string ping = one.discovery->pings_due(now).at(0).datagram;
  const std::string pong = other.discovery->receive(ping, one.outer, 1, now).pong->datagram;
  const auto sources_after = [&](const std::string& datagram, Duration delay) {
    one.discovery->receive(datagram, other.outer, 1, now + delay);
    return path(one, other).sources.size();
  };
  for (std::size_t i = 0; i < pong.size(); ++i) {
    std::string forged = pong;
    forged[i] ^= 1;
    EXPECT_EQ(sources_after(forged, 0s), 0) << i;
    EXPECT_EQ(sources_after(pong.substr(0, i), 0s), 0) << i;
  }
  EXPECT_EQ(sources_after(ping, 0s), 0) << "its own, reflected";
  EXPECT_EQ(sources_after(pong, 1min), 0);
  EXPECT_EQ(sources_after(pong, 0s), 1);
}

TEST(PathProbe, KeepsItsWireFormat) {
  const PathProbe probe{true,           1,   2, true, {ProbeTransport::wireguard, ip("203.0.113.9"), 7946}, 1280, 5,
                        ip("10.0.0.1"), true};
  const std::string datagram = write_probe(probe, {"secret"});
  EXPECT_EQ(to_base64(datagram), "U0hPTAcBAAEAAssAcQkfCgUAAAAAAAAAAAUKAAABP4pl+fqqikRCKK4ukKOHTw==");
  EXPECT_EQ(read_probe(datagram), probe);
}

TEST(Keys, AreStoredAndAnInvalidOneGivesNoSecret) {
  const Keys keys = make_keys();
  EXPECT_EQ(load_keys(save_keys(keys))->wireguard, keys.wireguard);
  EXPECT_TRUE(failed_with(load_keys(R"({"Format":1,"Probe":"AA=="})"), ErrorKind::invalid));
  EXPECT_TRUE(failed_with(load_keys(R"({"Format":2})"), ErrorKind::unsupported));
  EXPECT_EQ(shared_secret(keys.probe, {std::string(public_key_size, '\0')}), std::nullopt);
  EXPECT_EQ(shared_secret(keys.probe, {"short"}), std::nullopt);
}

}  // namespace
}  // namespace shoal::network
