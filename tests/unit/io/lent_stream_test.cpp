#include "io/net/lent_stream.hpp"

#include "io/net/socket.hpp"
#include "support.hpp"

namespace shoal::io {
namespace {

Async<> lend_first_connection(std::weak_ptr<const LoopThread> owner, ListenerPtr listener, Promise<StreamPtr> to) {
  auto stream = co_await listener->accept();
  auto lending =
      lend_stream(std::move(owner), std::move(*stream), [to](StreamPtr borrowed) { to.set(std::move(borrowed)); });
  co_await lending;
}

Async<> uses_a_stream_of_another_thread() {
  const testing::ScratchFolder dir;
  const std::string path = dir.path() + "/socket";
  const auto thread = std::make_shared<const LoopThread>();
  const Future<StreamPtr> lent;
  Job lending;
  thread->call([&] { lending = Job{lend_first_connection(thread, listen_local(path).value(), lent.promise())}; });
  const auto client = co_await connect_local(path);
  StreamPtr borrowed = co_await lent;

  auto waiting = std::make_optional(with_timeout(1ms, "reading", borrowed->read()));
  const auto nothing = co_await *waiting;
  waiting.reset();
  EXPECT_TRUE(failed_with(nothing, ErrorKind::timed_out));
  co_await (*client)->write("question");
  const auto question = co_await borrowed->read();
  EXPECT_EQ(question.value_or(""), "question") << "a read that is cancelled loses nothing";

  const auto written = co_await borrowed->write("answer");
  EXPECT_TRUE(written);
  borrowed.reset();
  const auto answer = co_await (*client)->read();
  EXPECT_EQ(answer.value_or(""), "answer");
  const auto end = co_await (*client)->read();
  EXPECT_EQ(end.value_or("failed"), "") << "destroying the stand-in closes the stream";
  thread->call([&] { lending = {}; });
}
TEST(LentStream, TheControlThreadReadsWritesAndClosesIt) { testing::run(uses_a_stream_of_another_thread()); }

}  // namespace
}  // namespace shoal::io
