#include "io/net/socket.hpp"
#include "mutate.hpp"
#include "pki/token.hpp"
#include "protocol/commands.hpp"
#include "protocol/session_channel.hpp"
#include "protocol/transport.hpp"
#include "protocol/wire.hpp"
#include "support.hpp"

namespace shoal::protocol {
namespace {

constexpr std::size_t limit = 4096;

std::string framed(const std::string& json) { return std::string{0, 0, 0, static_cast<char>(json.size())} + json; }

View view_with(std::initializer_list<Peer> peers) {
  View view;
  for (const Peer& peer : peers) view.topology.peers.emplace(peer.id, share(peer));
  return view;
}

TEST(Wire, AFrameIsTakenOnlyOnceItIsWhole) {
  const std::string frame = to_frame(Applied{7});
  EXPECT_EQ(frame, framed(R"({"Format":1,"Type":"applied","Body":{"Revision":7}})"));
  std::string input = frame.substr(0, frame.size() - 1);
  EXPECT_FALSE(take_frame(input, limit)->has_value());
  input = frame + "next";
  EXPECT_EQ(std::get<Applied>(**take_frame(input, limit)).revision, 7);
  EXPECT_EQ(input, "next");
}

TEST(Wire, SkipsWhatALaterReleaseAddsButRefusesALaterFormat) {
  std::string input = framed(R"({"Format":1,"Type":"teleport","Body":7})") +
                      framed(R"({"Format":1,"Type":"applied","Body":{"Revision":7,"Mood":"fine"}})") +
                      framed(R"({"Format":2,"Type":"applied"})");
  EXPECT_TRUE(std::holds_alternative<Unknown>(**take_frame(input, limit)));
  EXPECT_TRUE(std::holds_alternative<Applied>(**take_frame(input, limit)));
  EXPECT_TRUE(failed_with(take_frame(input, limit), ErrorKind::unsupported));
}

TEST(Wire, HelloCarriesTheReleaseAndMayLackIt) {
  std::string input = to_frame(Hello{.release = this_release()}) + framed(R"({"Format":1,"Type":"hello","Body":{}})");
  EXPECT_EQ(std::get<Hello>(**take_frame(input, limit)).release, this_release());
  EXPECT_TRUE(std::get<Hello>(**take_frame(input, limit)).release.empty());
}

TEST(Wire, RefusesALongMessageFromItsLengthAlone) {
  std::string input = "\x7f\xff\xff\xff";
  EXPECT_TRUE(failed_with(take_frame(input, limit), ErrorKind::too_large));
}

TEST(Wire, WholeFramesPassBetweenTheFragmentsOfALongOne) {
  const std::string frame = to_frame(Renew{std::string(1000, 'k')});
  const std::string last = to_fragment(frame.substr(2));
  std::string input = to_fragment(frame.substr(0, 2)) + to_frame(Applied{7}) + last.substr(0, 500);
  std::string reassembly;
  EXPECT_EQ(std::get<Applied>(**take_message(input, reassembly, limit)).revision, 7);
  EXPECT_FALSE(take_message(input, reassembly, limit)->has_value());
  input += last.substr(500);
  EXPECT_EQ(std::get<Renew>(**take_message(input, reassembly, limit)).public_key.size(), 1000);
  EXPECT_EQ(input + reassembly, "");
}

TEST(Wire, FragmentsCannotExceedTheLimitOrTheirMessage) {
  const auto take_fragment = [](const std::string& bytes) {
    std::string input = to_fragment(bytes);
    std::string reassembly;
    return take_message(input, reassembly, limit);
  };
  EXPECT_TRUE(failed_with(take_fragment(to_frame(Renew{std::string(limit, 'k')}).substr(0, 9)), ErrorKind::too_large));
  EXPECT_TRUE(failed_with(take_fragment(to_frame(Applied{7}) + "more"), ErrorKind::invalid));
}

Async<> heartbeat_passes_long_message() {
  constexpr std::size_t size = 8 << 20;
  const io::ListenerPtr listener = *io::listen_tcp({"127.0.0.1", 0});
  auto connecting = io::connect_tcp(listener->address());
  auto dialled = co_await connecting;
  auto accepted = co_await listener->accept();
  int progress = 0;
  SessionChannel sender{{std::move(*dialled), limit}, [] {}};
  SessionChannel receiver{{std::move(*accepted), 2 * size}, [&progress] { ++progress; }};
  sender.use_fragments();
  sender.post(Renew{std::string(size, 'k')});
  while (sender.size_in_transfer() == 0) co_await io::sleep_for(1ms);
  sender.post(Heartbeat{});

  const auto first = co_await receiver.receive(1h);
  const auto second = co_await receiver.receive(1h);
  const auto third = co_await receiver.receive(1ms);
  EXPECT_TRUE(std::holds_alternative<Heartbeat>(first.value()));
  EXPECT_EQ(std::get<Renew>(second.value()).public_key.size(), size);
  EXPECT_GT(progress, 0);
  EXPECT_TRUE(failed_with(third, ErrorKind::timed_out));
}

TEST(SessionChannel, AHeartbeatPassesALongMessage) { testing::run(heartbeat_passes_long_message()); }

TEST(Wire, CarriesACommandToTheLeader) {
  UpdateService sent{"web", 7, {.name = "web"}, true, "login", AuthSource::previous_spec, true, false};
  sent.spec.mode.replicated.emplace().replicas = 0;
  std::string frame = to_frame(pack(Submission{sent, {.via = Via::grant, .name = "ci"}}));
  const Submission submission = *unpack(std::get<Submit>(**take_frame(frame, limit)));
  EXPECT_EQ(submission.actor, (Actor{.via = Via::grant, .name = "ci"}));
  const auto& arrived = std::get<UpdateService>(submission.command);
  const auto parts = [](const UpdateService& command) {
    const auto& [reference, version, spec, rollback, auth, source, keeps_names, is_deploy, may_widen_ports] = command;
    return std::tie(reference, version, spec, rollback, auth, source, keeps_names, is_deploy, may_widen_ports);
  };
  EXPECT_TRUE(parts(arrived) == parts(sent));
  EXPECT_TRUE(failed_with(unpack(Submit{*Json::parse(R"({"Teleport":{}})")}), ErrorKind::unsupported));
}

TEST(Wire, CarriesTheChangesBetweenTwoViews) {
  const Peer kept{{"kept"}, 1};
  const View before = view_with({kept, {{"gone"}, 2}, {{"moved"}, 3}});
  const View after = view_with({kept, {{"moved"}, 3, "", Ipv4::of(192, 0, 2, 1)}, {{"new"}, 4}});
  std::string frame = to_frame(*compare(before, after));
  EXPECT_FALSE(frame.contains("kept"));
  EXPECT_FALSE(compare(updated(before, std::get<ViewChanges>(**take_frame(frame, limit))), after));
}

TEST(Wire, WhateverItReadsItCanWriteAndReadAgain) {
  const std::string frames[] = {
      to_frame(Statuses{{{TaskId{"t"}, TaskStatus{.container = ContainerStatus{"c"}}}}}),
      to_frame(LeaseHolders{{{LeaseId{"a"}, AttachedContainer{"c", {"n"}}}, {LeaseId{"b"}, std::nullopt}}}),
      to_frame(Join{"token", "key"})};
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random{seed};
    const std::string json = testing::mutated(frames[seed % 3].substr(4), random);
    std::string input = std::string{0, 0, static_cast<char>(json.size() >> 8), static_cast<char>(json.size())} + json;
    const auto message = take_frame(input, limit);
    if (!message) continue;
    const std::string written = input = to_frame(**message);
    EXPECT_EQ(to_frame(**take_frame(input, limit)), written) << "seed " << seed;
  }
}

Credentials credentials_for(const pki::Authority& authority, NodeRole role) {
  const pki::KeyPair key = *pki::generate_key();
  const auto subject = subject_for({"cluster"}, {"node"}, role);
  return {authority.certificate, *pki::issue_certificate(authority, subject, key.public_key, io::wall_time(), 1h),
          key.private_key};
}

Async<> note_first_message(Credentials credentials, bool& heard, io::StreamPtr connection) {
  auto caller = co_await accept_node(std::move(connection), credentials);
  if (!caller) co_return;
  const auto message = co_await caller->channel.receive(opening_timeout);
  heard = heard || message.has_value();
}

// Dials a node that holds `served`, as a member and as a newcomer of the cluster that `ours` signs for.
Async<> expect_distrust(pki::Authority ours, Credentials served) {
  bool heard = false;
  const io::ListenerPtr listener = *io::listen_tcp({"127.0.0.1", 0});
  const io::Job serving{io::serve(*listener, std::bind_front(note_first_message, served, std::ref(heard)), 4)};
  const HostPort address = listener->address();
  const Credentials member = credentials_for(ours, NodeRole::worker);
  const Join request{pki::generate_join_token(ours.certificate)};

  const auto dialled = co_await dial_manager(address, member);
  const auto joined = co_await join_cluster(address, request);
  EXPECT_FALSE(dialled);
  EXPECT_FALSE(joined);
  EXPECT_FALSE(heard) << "the token must not have been sent";
}

TEST(Transport, AWorkerCannotPoseAsTheManager) {
  const pki::Authority ours = *pki::create_authority(io::wall_time());
  testing::run(expect_distrust(ours, credentials_for(ours, NodeRole::worker)));
}

TEST(Transport, ShowingOurCaDoesNotMakeAnotherClustersManagerOurs) {
  const pki::Authority ours = *pki::create_authority(io::wall_time());
  Credentials stranger = credentials_for(*pki::create_authority(io::wall_time()), NodeRole::manager);
  stranger.trusted += ours.certificate;
  testing::run(expect_distrust(ours, stranger));
}

}  // namespace
}  // namespace shoal::protocol
