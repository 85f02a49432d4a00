#include "manager/dispatcher/pending_calls.hpp"

#include "support.hpp"

namespace shoal::manager {
namespace {

using CallResult = Async<Result<protocol::Reply>>;

CallResult start_call(PendingCalls& calls, const char* node, protocol::Message& request, Duration timeout) {
  return calls.add(NodeId{node}, protocol::assign_call_id(request), timeout, {ErrorKind::timed_out, "too late"});
}

protocol::Message reply_to(const protocol::Message& request) {
  return protocol::Examined{std::get<protocol::Examine>(request).id};
}

Async<> matches_replies_to_calls() {
  PendingCalls calls;
  protocol::Message first = protocol::Examine{};
  protocol::Message second = protocol::Examine{};
  CallResult unanswered = start_call(calls, "a", first, 1ms);
  CallResult answered = start_call(calls, "a", second, 1h);
  calls.deliver(NodeId{"b"}, reply_to(first));
  calls.deliver(NodeId{"a"}, protocol::Tunnel{std::get<protocol::Examine>(first).id});
  calls.deliver(NodeId{"a"}, reply_to(second));

  const auto reply = co_await answered;
  EXPECT_EQ(std::get<protocol::Examined>(reply.value().message).id, std::get<protocol::Examine>(second).id);
  const auto timed_out = co_await unanswered;
  EXPECT_TRUE(failed_with(timed_out, ErrorKind::timed_out));
}

TEST(PendingCalls, AReplyMustMatchTheNodeTheTypeAndTheId) { testing::run(matches_replies_to_calls()); }

Async<> answers_all_calls_without_id() {
  PendingCalls calls;
  protocol::Message request = protocol::PromotionCheck{};
  CallResult one = start_call(calls, "a", request, 1h);
  CallResult other = start_call(calls, "a", request, 1h);
  calls.deliver(NodeId{"a"}, protocol::PromotionCheckResult{});
  const auto first = co_await one;
  const auto second = co_await other;
  EXPECT_TRUE(first.has_value());
  EXPECT_TRUE(second.has_value());
}

TEST(PendingCalls, OneReplyAnswersAllCallsThatHaveNoId) { testing::run(answers_all_calls_without_id()); }

Async<> outlives_the_table() {
  auto calls = std::make_unique<PendingCalls>();
  protocol::Message request = protocol::Examine{};
  CallResult call = start_call(*calls, "a", request, 1ms);
  calls.reset();
  const auto reply = co_await call;
  EXPECT_TRUE(failed_with(reply, ErrorKind::timed_out));
}

TEST(PendingCalls, ACallThatOutlivesTheLeaderTimesOut) { testing::run(outlives_the_table()); }

TEST(Calls, AStreamsFaultReachesTheCallerAndATunnelNeedsAStream) {
  const auto refused = protocol::stream_of(protocol::reply_with(fail(ErrorKind::not_found, "no such task")));
  EXPECT_TRUE(failed_with(refused, ErrorKind::not_found));
  EXPECT_EQ(refused.error().message, "no such task");
  EXPECT_TRUE(failed_with(protocol::stream_of({protocol::Tunnel{}, nullptr}), ErrorKind::unavailable));
  EXPECT_TRUE(failed_with(protocol::stream_of({protocol::Done{}, nullptr}), ErrorKind::unsupported));
}

}  // namespace
}  // namespace shoal::manager
