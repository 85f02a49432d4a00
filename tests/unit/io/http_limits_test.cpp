// What the HTTP server does with clients that are slow, stalled or greedy.
#include <deque>

#include "io/http/server.hpp"
#include "support.hpp"

namespace shoal::io {
namespace {

constexpr Duration client_pause = 10ms;
constexpr HttpTimeouts short_timeouts{.request = 10 * client_pause, .idle = 10 * client_pause};

struct ClientScript {
  std::deque<std::string> pieces;  // The client stalls after the last.
  std::size_t takes = SIZE_MAX;    // It stops reading once it has this many bytes.
  std::string received;
};

// A client that pauses before each read and write. Its timers and the server's fire in order however busy the machine
// is.
class ScriptedClient final : public Stream {
 public:
  explicit ScriptedClient(ClientScript& script) : script_(script) {}

  Async<Result<std::string>> read() override {
    if (is_finished_) co_return "";
    if (script_.pieces.empty()) co_await sleep_until(Instant::max());
    co_await sleep_for(client_pause);
    std::string piece = std::move(script_.pieces.front());
    script_.pieces.pop_front();
    co_return piece;
  }
  Async<Result<>> write(std::string data) override {
    if (script_.received.size() >= script_.takes) co_await sleep_until(Instant::max());
    co_await sleep_for(client_pause);
    script_.received += data;
    co_return {};
  }
  void finish_writing() override { is_finished_ = true; }
  HostPort local_address() const override { return {}; }
  HostPort remote_address() const override { return {}; }

 private:
  ClientScript& script_;
  bool is_finished_ = false;
};

// What the client has received by the time that the server ends the connection.
std::string served(ClientScript script, const HttpHandler& handler, HttpLimits limits = {short_timeouts}) {
  testing::run(serve_http(std::make_unique<ScriptedClient>(script), handler, limits));
  return script.received;
}

Async<> answer_with_body(Exchange& exchange) {
  const auto body = co_await exchange.read_body(1000);
  Response response;
  response.status = body ? 200 : static_cast<int>(body.error().kind);
  response.body = body.value_or("");
  auto responding = exchange.respond(std::move(response));
  co_await responding;
}

constexpr std::size_t long_response_size = std::size_t{2} << 20;

Async<> answer_at_length(Exchange& exchange) {
  return exchange.respond({.body = std::string(long_response_size, 'x')});
}

Async<> answer_after_silence(Exchange& exchange) {
  const Response head;
  co_await exchange.begin(head);
  co_await sleep_for(3 * *short_timeouts.idle);
  auto writing = exchange.write_part("late");
  co_await writing;
  co_await exchange.end();
}

TEST(HttpLimits, ASilentOrIdleConnectionIsClosedWithoutAWord) {
  EXPECT_EQ(served({}, answer_with_body), "");
  EXPECT_EQ(served({{"GET / HTTP/1.1\r\n\r\n"}}, answer_with_body), "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
}

TEST(HttpLimits, AHalfSentRequestTimesOut) {
  for (const char* half : {"GET / HTTP/1.1\r\nHo", "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf",
                           "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"}) {
    EXPECT_TRUE(served({{half}}, answer_with_body).starts_with("HTTP/1.1 408 ")) << half;
  }
}

TEST(HttpLimits, AHeadCannotTrickleInButABodyCan) {
  ClientScript script{std::deque<std::string>(30, "x")};
  script.pieces.emplace_front("POST / HTTP/1.1\r\nContent-Length: 30\r\n\r\n");
  EXPECT_TRUE(served(script, answer_with_body).ends_with(std::string(30, 'x')));
  script.pieces.front() = "POST / HTTP/1.1\r\nName: ";
  EXPECT_TRUE(served(script, answer_with_body).starts_with("HTTP/1.1 408 "));
}

TEST(HttpLimits, ASlowReaderIsServedAndAStalledOneIsDropped) {
  EXPECT_GT(served({{"GET / HTTP/1.1\r\n\r\n"}}, answer_at_length).size(), long_response_size);
  EXPECT_LT(served({{"GET / HTTP/1.1\r\n\r\n"}, 1000}, answer_at_length).size(), long_response_size);
}

TEST(HttpLimits, AStreamMayBeSilent) {
  EXPECT_TRUE(served({{"GET / HTTP/1.1\r\n\r\n"}}, answer_after_silence).ends_with("late\r\n0\r\n\r\n"));
}

TEST(HttpLimits, OnlyALargeHeadNeedsTheBudget) {
  MemoryBudget budget{1 << 20};
  const HttpLimits limits{short_timeouts, &budget};
  const ClientScript large{{"GET /" + std::string(100'000, 'x') + " HTTP/1.1\r\n\r\n"}};
  EXPECT_TRUE(served(large, answer_with_body, limits).starts_with("HTTP/1.1 200 "));
  MemoryReservation others{budget};
  ASSERT_TRUE(others.try_grow_to(budget.capacity()));
  EXPECT_TRUE(served(large, answer_with_body, limits).starts_with("HTTP/1.1 413 "));
  EXPECT_TRUE(served({{"GET / HTTP/1.1\r\n\r\n"}}, answer_with_body, limits).starts_with("HTTP/1.1 200 "));
}

Async<> release_soon(std::optional<MemoryReservation>& reservation) {
  co_await sleep_for(client_pause);
  reservation.reset();
}

Async<> waits_for_memory() {
  MemoryBudget budget{10};
  std::optional<MemoryReservation> first{std::in_place, budget};
  EXPECT_TRUE(first->try_grow_to(11)) << "a reservation that is alone may have any size";
  MemoryReservation second{budget};
  EXPECT_FALSE(second.try_grow_to(1));
  const Job releasing{release_soon(first)};
  const bool is_reserved = co_await second.grow_to(10);
  EXPECT_TRUE(is_reserved);
}
TEST(MemoryBudget, AReservationWaitsForOthersToEnd) { testing::run(waits_for_memory()); }

}  // namespace
}  // namespace shoal::io
