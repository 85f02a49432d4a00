#include <gtest/gtest.h>

#include <random>

#include "base/text.hpp"
#include "network/dns/host_config.hpp"
#include "network/dns/records.hpp"
#include "network/sample.hpp"

namespace shoal::network::dns {
namespace {

using namespace std::string_literals;

const std::string query_header = "\x12\x34\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00"s;

std::string query_for(std::string_view name, Type type = Type::a) {
  std::string message = query_header;
  for (const std::string_view label : split(name, '.'))
    message.append(1, static_cast<char>(label.size())).append(label);
  return message + "\0\0"s + static_cast<char>(type) + "\0\1"s;
}

std::string with_edns(std::string message, std::uint16_t size) {
  message[11] = 1;
  return message + "\0\0\x29"s + static_cast<char>(size >> 8) + static_cast<char>(size) + std::string(6, '\0');
}

TEST(Message, AnswersAQuestionInTheCaseThatItWasAskedIn) {
  const Query query = parse_query(query_for("Web.Back")).value();
  EXPECT_EQ(query.name, "web.back");
  EXPECT_EQ(encode_reply(query, {.addresses = {ip("10.0.2.2")}}, Transport::udp),
            "\x12\x34\x85\x80\0\1\0\1\0\0\0\0"
            "\3Web\4Back\0\0\1\0\1"
            "\xc0\x0c\0\1\0\1\0\0\x02\x58\0\4\x0a\0\2\2"s);
}

TEST(Message, NamesTheHostOfAReverseLookup) {
  const Query query = parse_query(query_for("21.2.0.10.in-addr.arpa", Type::ptr)).value();
  EXPECT_EQ(parse_reverse_name(query.name), ip("10.0.2.21"));
  EXPECT_TRUE(encode_reply(query, {.host = "db.back"}, Transport::udp).ends_with("\0\x09\2db\4back\0"s));
  EXPECT_EQ(encode_reply(query, {.host = std::string(64, 'x')}, Transport::udp)[7], 0) << "no label is that long";
  EXPECT_EQ(parse_reverse_name("2.0.10.in-addr.arpa"), std::nullopt);
}

TEST(Message, SendsAsManyAddressesAsFit) {
  struct Case {
    std::string query;
    Transport transport;
    std::size_t size;
    bool truncated;
  };
  const std::string plain = query_for("web");  // 21 bytes. An address adds 16, and EDNS 11.
  const Case cases[] = {{plain, Transport::udp, 21 + 30 * 16, true},
                        {with_edns(plain, 100), Transport::udp, 32 + 30 * 16, true},
                        {with_edns(plain, 1232), Transport::udp, 32 + 75 * 16, true},
                        {with_edns(plain, 4096), Transport::udp, 32 + 100 * 16, false},
                        {plain, Transport::tcp, 21 + 100 * 16, false}};
  for (const Case& c : cases) {
    const std::string reply = encode_reply(*parse_query(c.query), {.addresses = std::vector<Ipv4>(100)}, c.transport);
    EXPECT_EQ(reply.size(), c.size);
    EXPECT_EQ((reply[2] & 2) != 0, c.truncated) << c.size;
  }
}

TEST(Message, RefusesWhatIsNotOneStandardQuestion) {
  const auto changed = [](std::size_t at, char to) { return query_for("web").replace(at, 1, 1, to); };
  const std::string label(63, 'x');
  const std::pair<const char*, std::string> cases[] = {
      {"an update", changed(2, 0x28)},
      {"two questions", changed(5, 2)},
      {"a pointer to itself", query_header + "\xc0\x0c\0\1\0\1"s},
      {"a long label", query_for(label + "x")},
      {"a long name", query_for(join(std::vector(4, label), "."))},
  };
  for (const auto& [name, message] : cases) {
    EXPECT_FALSE(parse_query(message)) << name;
    EXPECT_EQ(code_of_reply(encode_format_error(message).value(), 0x1234), Code::format_error) << name;
  }
  EXPECT_FALSE(encode_format_error(changed(2, '\x80'))) << "two servers would complain to each other for ever";
  EXPECT_EQ(parse_query(query_header + "\x08web.back\0\0\1\0\1"s)->name, "") << "a dot inside a label";
}

TEST(Message, SurvivesRandomCorruption) {
  constexpr unsigned seed = 1;
  std::mt19937 random{seed};
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string name(1 + random() % 63, 'a');
    for (auto labels = random() % 3; labels > 0; --labels) name += "." + std::string(1 + random() % 63, 'b');
    const std::string whole = query_for(name);
    ASSERT_EQ(parse_query(whole)->name, name);
    ASSERT_FALSE(parse_query(whole.substr(0, random() % whole.size())));

    std::string damaged = with_edns(whole, random());
    for (auto hits = 1 + random() % 4; hits > 0; --hits)
      damaged[random() % damaged.size()] = static_cast<char>(random());
    damaged.resize(damaged.size() - random() % 12);
    const auto query = parse_query(damaged);
    if (!query) continue;
    ++accepted;
    const std::string reply = encode_reply(*query, {.addresses = std::vector<Ipv4>(random() % 40)}, Transport::udp);
    ASSERT_EQ(code_of_reply(reply, query->id), Code::success);
    ASSERT_EQ(reply.substr(12, query->question.size()), damaged.substr(12, query->question.size()));
    ASSERT_LE(reply.size(), std::max<std::size_t>(512, query->edns_size.value_or(0)));
  }
  EXPECT_GT(accepted, 1000);
}

TEST(Message, FindsFramesHoweverTheyArrive) {
  const std::vector<std::string> sent{"one", "", std::string(300, 'x')};
  std::vector<std::string> taken;
  std::string received;
  for (const char byte : frame(sent[0]) + frame(sent[1]) + frame(sent[2])) {
    received += byte;
    if (const auto message = take_frame(received)) taken.push_back(*message);
  }
  EXPECT_EQ(taken, sent);
  EXPECT_EQ(received, "");
}

TEST(HostConfig, ReadsServersAndTheLastSearchList) {
  const HostConfig config = parse_resolv_conf(
      "# nameserver 192.0.2.9\nnameserver 192.0.2.1 ; main\ndomain old\nnameserver\t::1\nsearch Corp.Example. .\n");
  EXPECT_EQ(config.servers, (std::vector<HostPort>{{"192.0.2.1", 53}, {"::1", 53}}));
  EXPECT_EQ(config.search, std::vector<std::string>{"corp.example"});
  EXPECT_EQ(parse_resolv_conf("").servers, (std::vector<HostPort>{{"127.0.0.1", 53}}));
}

Answer at(std::initializer_list<const char*> addresses) {
  Answer answer;
  for (const char* address : addresses) answer.addresses.push_back(ip(address));
  return answer;
}

struct Names : testing::Test, Sample {
  static constexpr const char* web = "10.0.1.11";    // On front and back.
  static constexpr const char* proxy = "10.0.1.31";  // On front alone.
  const Decision forwarded{.ask_engine = true, .ask_host = true};
  Position position = Position::before_engine;

  Decision ask(const char* client, const std::string& name, Type type = Type::a) const {
    const std::vector<std::string> search{"corp.example"};
    return Records{share(topology)}.decide(ip(client), position, {.name = name, .type = type}, search);
  }
  static Decision answered(Answer answer) { return {.answer = std::move(answer)}; }
};

TEST_F(Names, ComeFromTheNetworksOfWhoeverAsks) {
  const std::tuple<const char*, const char*, Decision> cases[] = {
      {web, "web", answered(at({"10.0.1.2"}))},
      {web, "web.back", answered(at({"10.0.2.2"}))},
      {web, "www", answered(at({"10.0.1.2"}))},
      {web, "www.back", forwarded},
      {web, "tasks.www", answered(at({"10.0.1.11", "10.0.1.12"}))},
      {web, "tasks.web.back", answered(at({"10.0.2.11", "10.0.2.12"}))},
      {web, "db", answered(at({"10.0.2.21"}))},
      {web, "db.1", answered(at({"10.0.2.21"}))},
      {proxy, "db", forwarded},
      {proxy, "web.back", forwarded},
      {proxy, "example.com", forwarded},
      {proxy, "", forwarded},
      {"10.0.2.21", "db", {.ask_engine = true}},  // Not on this node.
  };
  for (const auto& [client, name, want] : cases) EXPECT_EQ(ask(client, name), want) << client << " asks for " << name;
}

TEST_F(Names, HideOnlyTheAddressAndMailRecordsOfAnOutsideName) {
  constexpr Type txt{16};
  EXPECT_EQ(ask(web, "db", Type::aaaa), answered({}));
  EXPECT_EQ(ask(web, "db", Type::mx), answered({}));
  EXPECT_EQ(ask(web, "db", txt), (Decision{true, true, Answer{}}));
}

TEST_F(Names, OfTheAskersOwnStackComeFirst) {
  add(topology.load_balancers,
      LoadBalancer{.id = {"red"}, .name = "red_db", .frontends = {{{"back"}, ip("10.0.2.3"), {"db"}}}, .stack = "red"});
  add(topology.load_balancers,
      LoadBalancer{
          .id = {"blue"}, .name = "blue_db", .frontends = {{{"front"}, ip("10.0.1.3"), {"db"}}}, .stack = "blue"});
  EXPECT_EQ(ask(web, "db"), answered(at({"10.0.1.3"})));
  task("web.1").stack = "red";
  EXPECT_EQ(ask(web, "db"), answered(at({"10.0.2.3"})));
  EXPECT_EQ(ask(web, "tasks.db"), answered({Code::no_such_name})) << "it must not get another stack's tasks";
  EXPECT_EQ(ask(web, "blue_db"), answered(at({"10.0.1.3"})));
}

TEST_F(Names, OfARemovedServiceAndNetworkLastForTasksThatAreStoppingToo) {
  topology.load_balancers.clear();
  topology.networks.erase({"back"});
  task("db.1").former_names = {{.network = {"back"}, .aliases = {"db"}}};
  EXPECT_EQ(ask(web, "db"), forwarded);
  task("web.1").former_names = {{.network = {"back"}, .aliases = {"web"}}};
  EXPECT_EQ(ask(web, "db"), answered(at({"10.0.2.21"})));
}

TEST_F(Names, IncludeStartingTasksOnRequest) {
  task("db.1").serving = false;
  service("db").lists_starting_tasks = true;
  EXPECT_EQ(ask(web, "tasks.db"), answered({Code::no_such_name})) << "it is stopping";
  task("db.1").is_starting = true;
  EXPECT_EQ(ask(web, "tasks.db"), answered(at({"10.0.2.21"})));
  EXPECT_EQ(ask(web, "db"), answered({Code::no_such_name}));
  task("db.1").names.emplace_back("DB");
  EXPECT_EQ(ask(web, "db"), answered(at({"10.0.2.21"}))) << "it is named after its service";
}

TEST_F(Names, HaveReverseRecords) {
  EXPECT_EQ(ask(web, "21.2.0.10.in-addr.arpa", Type::ptr), answered({.host = "db.1.back"}));
  EXPECT_EQ(ask(proxy, "21.2.0.10.in-addr.arpa", Type::ptr), forwarded);
}

TEST_F(Names, OfAServiceLeaveOutTasksThatAreNotServing) {
  task("db.1").serving = false;
  EXPECT_EQ(ask(web, "db"), answered({Code::no_such_name}));
  EXPECT_EQ(ask(web, "db.1"), answered(at({"10.0.2.21"})));
}

TEST_F(Names, ThatTwoTasksShareMeanTheOneThatIsServing) {
  add_task("db.2", "n2", {{"back", "10.0.2.22/24"}});
  for (const char* name : {"db.1", "db.2"}) task(name).names.emplace_back("primary");
  task("db.1").serving = false;
  EXPECT_EQ(ask(web, "primary"), answered(at({"10.0.2.22"})));
}

TEST_F(Names, DoNotExistOnTheIngressNetwork) {
  add_task("a.1", "n1", {{"ingress", "10.0.0.5/24"}});
  add_task("b.1", "n1", {{"ingress", "10.0.0.6/24"}});
  EXPECT_EQ(ask("10.0.0.5", "b.1"), forwarded);
}

TEST_F(Names, WithASearchDomainYieldToTheRealName) {
  EXPECT_EQ(ask(web, "db.corp.example"), (Decision{true, true, at({"10.0.2.21"})}));
  EXPECT_EQ(ask(web, "db.other.example"), forwarded);
}

TEST_F(Names, AreNotForwardedForATaskWithoutEgress) {
  task("web.1").has_egress = false;
  EXPECT_EQ(ask(web, "example.com"), answered({Code::no_such_name}));
  EXPECT_EQ(ask(web, "db.corp.example"), answered(at({"10.0.2.21"})));
  task("web.1").has_local_networks = true;
  EXPECT_EQ(ask(web, "neighbour"), Decision{.ask_engine = true});
}

TEST_F(Names, FromOutsideAreLeftToATasksOwnServers) {
  task("web.1").nameservers = {"127.0.0.1"};
  EXPECT_EQ(ask(web, "example.com"), Decision{.ask_engine = true});
  position = Position::behind_engine;
  EXPECT_EQ(ask(web, "example.com"), answered({Code::refused}));
  EXPECT_EQ(ask(web, "db"), answered(at({"10.0.2.21"})));
  task("web.1").nameservers = {"127.0.0.11"};
  EXPECT_EQ(ask(web, "example.com"), Decision{.ask_host = true});
  EXPECT_EQ(ask("10.0.2.21", "db"), answered({Code::refused})) << "it is not on this node";
}

}  // namespace
}  // namespace shoal::network::dns
