// The pure parts of the two streams: logs and events.
#include <gtest/gtest.h>

#include "api/handlers/events.hpp"
#include "api/render/log_format.hpp"

namespace shoal::api {
namespace {

using namespace std::string_literals;

constexpr std::string_view one_second = "1970-01-01T00:00:01.000000000Z";

std::string short_frame(char stream, const std::string& payload) {
  return stream + "\0\0\0\0\0\0"s + static_cast<char>(payload.size()) + payload;
}

std::vector<LogMessage> decode_in_pieces(bool framed, std::string_view bytes, std::size_t piece) {
  LogDecoder decoder{framed};
  std::vector<LogMessage> all;
  for (bool ended = false; !ended; bytes.remove_prefix(std::min(piece, bytes.size()))) {
    ended = bytes.empty();
    const auto messages = decoder.feed(bytes.substr(0, piece)).value();
    all.insert(all.end(), messages.begin(), messages.end());
  }
  return all;
}

TEST(Logs, AreDecodedHoweverTheBytesArrive) {
  const std::string first = fmt::format("{}  two words\n", one_second);
  const std::string second = fmt::format("{} a=b no break", one_second);
  const std::string frames = short_frame(1, first) + short_frame(2, second);
  for (std::size_t piece = 1; piece <= frames.size(); ++piece) {
    std::vector<LogMessage> expected{{LogStream::standard_output, Timestamp{1s}, "", "two words\n"},
                                     {LogStream::standard_error, Timestamp{1s}, "a=b", "no break"}};
    EXPECT_EQ(decode_in_pieces(true, frames, piece), expected) << piece;
    expected[1].stream = LogStream::standard_output;
    EXPECT_EQ(decode_in_pieces(false, first + second, piece), expected) << piece;
  }
}

TEST(Logs, RefuseMalformedFrames) {
  EXPECT_FALSE(LogDecoder{true}.feed("<html>Bad Gateway"));
  EXPECT_FALSE(LogDecoder{true}.feed("\1\0\0\0\xff\xff\xff\xff"s));
  LogDecoder cut_short{true};
  EXPECT_TRUE(cut_short.feed("\1\0\0"s));
  EXPECT_FALSE(cut_short.feed(""));
}

TEST(Logs, SayWhichTaskWroteThem) {
  const Task task{.id = {"t"}, .service = {"s"}, .node = {"n"}};
  const LogMessage message{LogStream::standard_error, Timestamp{1s}, "z=1,com.docker.swarm.task.id=forged", "hi\n"};
  EXPECT_EQ(encode_log_message(message, task, {}, true), short_frame(2, "hi\n"));
  EXPECT_EQ(
      encode_log_message(message, task, {.timestamps = true, .details = true}, false),
      fmt::format("{} com.docker.swarm.node.id=n,com.docker.swarm.service.id=s,com.docker.swarm.task.id=t,z=1 hi\n",
                  one_second));
}

TEST(Logs, PassTheirOptionsToTheEngine) {
  const auto read = [](std::string_view target) {
    return LogOptions::read({.target = io::Target::parse(target).value()});
  };
  EXPECT_EQ(engine_log_query(read("/?stderr=1&follow=True&since=5.25&tail=0").value()),
            "timestamps=1&details=1&stdout=0&stderr=1&follow=1&since=5.250000000&tail=0");
  EXPECT_FALSE(read("/?stdout=1&tail=all").value().tail);
  EXPECT_FALSE(read("/?follow=1"));
  EXPECT_FALSE(read("/?stdout=1&tail=some"));
}

template <class T>
Diff diff_of(Ptr<T> before, Ptr<T> after) {
  Diff diff;
  diff.add(Change<T>{std::move(before), std::move(after)});
  return diff;
}

Ptr<Service> web(std::uint64_t replicas, std::optional<UpdateStatus> status = {}) {
  return share(
      Service{.id = {"id"}, .spec = {.name = "web", .mode = {.replicated = {{replicas}}}}, .update_status = status});
}

TEST(Events, ListTheChangedAttributes) {
  EventLog log;
  log.record(diff_of<Service>(nullptr, web(1)), Timestamp{1500ms});
  log.record(diff_of(web(1), web(3, UpdateStatus{})), Timestamp{2s});
  log.record(diff_of<Task>(nullptr, share(Task{})), Timestamp{3s});
  log.record(diff_of<Blob>(share(Blob{.kind = BlobKind::config}), nullptr), Timestamp{4s});
  ASSERT_EQ(log.end(), 3U);
  EXPECT_EQ(describe_event(*log.find(0)).dump(),
            R"({"Type":"service","Action":"create","Actor":{"ID":"id","Attributes":{"name":"web"}},)"
            R"("scope":"swarm","time":1,"timeNano":1500000000})");
  const Labels changed{{"name", "web"}, {"replicas.old", "1"}, {"replicas.new", "3"}, {"updatestate.new", "updating"}};
  EXPECT_EQ(log.find(1)->attributes, changed);
  EXPECT_EQ(log.find(2)->type, "config");
  EXPECT_EQ(log.find(2)->action, "remove");
}

TEST(Events, AreKeptWithinBounds) {
  EventLog log;
  const Diff created = diff_of<Service>(nullptr, web(1));
  for (std::size_t i = 0; i <= EventLog::max_events; ++i) log.record(created, {});
  EXPECT_EQ(log.end() - log.replay_start(), EventLog::max_replayed);
  EXPECT_EQ(log.find(0), nullptr);
  EXPECT_NE(log.find(1), nullptr);
  EXPECT_EQ(log.find(log.end()), nullptr);
}

TEST(Events, PassFilters) {
  const Event event{"service", "create", "abc", {{"name", "web"}}};
  const std::pair<const char*, bool> cases[] = {
      {R"({"type":["node","service"],"event":["create"]})", true},
      {R"({"service":["we"]})", true},
      {R"({"service":["ab"],"scope":["swarm"]})", true},
      {R"({"service":["db"]})", false},
      {R"({"scope":["local"]})", false},
      {R"({"image":["web"]})", false},
      {R"({"label":["name=db"]})", false},
  };
  for (const auto& [filters, passed] : cases)
    EXPECT_EQ(passes(Filters::parse(filters).value(), event), passed) << filters;
}

TEST(Events, FollowAcceptFromApi152) {
  EXPECT_EQ(event_content_type({51}, "application/jsonl"), "application/json");
  EXPECT_EQ(event_content_type({52}, "text/html, application/json-seq;q=0.9"), "application/json-seq");
  EXPECT_EQ(event_content_type({52}, "*/*"), "application/json");
}

}  // namespace
}  // namespace shoal::api
