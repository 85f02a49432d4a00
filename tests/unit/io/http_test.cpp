#include "io/http/proxy.hpp"
#include "io/http/url.hpp"
#include "io/net/socket.hpp"
#include "io/os/process.hpp"
#include "support.hpp"

namespace shoal::io {
namespace {

class Server {
 public:
  explicit Server(HttpHandler handler)
      : job_(serve(*listener_, [handler](StreamPtr stream) { return serve_http(std::move(stream), handler); }, 8)) {}
  HostPort address() const { return listener_->address(); }

 private:
  ListenerPtr listener_ = *listen_tcp({"127.0.0.1", 0});
  Job job_;
};

// Echoes the body in parts, or after an Upgrade whatever follows.
Async<> echo(Exchange& exchange) {
  Response head;
  if (exchange.request().headers.has("Upgrade")) {
    head.status = 101;
    const auto connection = co_await exchange.hijack(head);
    Stream& stream = (*connection)->stream();
    co_await stream.write((*connection)->take_unparsed());
    co_await copy(stream, stream);
    co_return;
  }
  const auto body = co_await exchange.read_body(8);
  if (!body) head.status = static_cast<int>(body.error().kind);
  co_await exchange.begin(head);
  co_await exchange.write_part(body.value_or(""));
  co_await exchange.end();
}

Async<> forward(HostPort upstream, Exchange& exchange) {
  auto stream = co_await connect_tcp(upstream);
  co_await proxy(exchange, std::move(*stream), exchange.request(), BodySource::client);
}

struct Case {
  const char* name;
  std::string sent;
  std::string received;
};

Async<> check(Case expected, HostPort server) {
  const auto stream = co_await connect_tcp(server);
  co_await (*stream)->write(expected.sent);
  (*stream)->finish_writing();
  std::string received;
  while (true) {
    const auto data = co_await (*stream)->read();
    if (!data || data->empty()) break;
    received += *data;
  }
  EXPECT_EQ(received, expected.received) << expected.name;
}

std::vector<Case> cases() {
  const std::string post = "POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi";
  const std::string echoed = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n";
  return {
      {"two requests on one connection", post + post, echoed + echoed},
      {"a chunked body", "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nh\r\n1\r\ni\r\n0\r\n\r\n", echoed},
      {"HTTP/1.0 gets no chunks", "POST / HTTP/1.0\r\nContent-Length: 2\r\n\r\nhi",
       "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nhi"},
      {"a client that waits to be asked", "POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\nhi",
       "HTTP/1.1 100 Continue\r\n\r\n" + echoed},
      {"a hijack keeps early bytes and the half-close", "POST / HTTP/1.1\r\nUpgrade: tcp\r\n\r\nearly",
       "HTTP/1.1 101 Switching Protocols\r\n\r\nearly"},
      {"a body over the limit", "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\n123456789",
       "HTTP/1.1 413 Payload Too Large\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"},
      {"no HTTP at all", "\x16\x03\x01 hello\r\n\r\n",
       "HTTP/1.1 400 Bad Request\r\nContent-Type: application/json\r\nContent-Length: 40\r\nConnection: close\r\n\r\n"
       R"({"message":"malformed HTTP: bad method"})"},
  };
}

Async<> serves(bool through_proxy) {
  const Server server{echo};
  const Server front{std::bind_front(forward, server.address())};
  const HostPort address = through_proxy ? front.address() : server.address();
  const std::vector<Case> all = cases();
  for (const Case& each : all) co_await check(each, address);
}
TEST(Http, Serves) { testing::run(serves(false)); }
TEST(Http, AProxyChangesNothing) { testing::run(serves(true)); }

Async<> keeps_headers_on_one_line() {
  const auto listener = *listen_tcp({"127.0.0.1", 0});
  auto stream = co_await connect_tcp(listener->address());
  HttpConnection client{std::move(*stream)};
  Request request{.method = "GET", .target = "/"};
  request.headers.set("X-Registry-Auth", "a\r\nInjected: yes");
  co_await client.begin(request);

  auto accepted = co_await listener->accept();
  HttpConnection server{std::move(*accepted)};
  const auto received = co_await server.read_request();
  EXPECT_FALSE(received->headers.has("Injected"));
}
TEST(Http, AValueCannotAddAHeader) { testing::run(keeps_headers_on_one_line()); }

TEST(Url, UnescapesAndKeepsTheFirstValue) {
  const auto target = Target::parse(R"(/a%20b+c?x=1+2&x=3&filters={"k":%5B%5D}&flag)");
  EXPECT_EQ(target->path, "/a b+c");
  EXPECT_EQ(target->parameter("x"), "1 2");
  EXPECT_EQ(target->parameter("filters"), R"({"k":[]})");
  EXPECT_TRUE(target->query.contains("flag"));
  EXPECT_FALSE(Target::parse("/?x=%zz"));
  EXPECT_EQ(escape("../a b&c"), "..%2Fa%20b%26c");
}

TEST(LocalSocket, ReplacesOnlyAStaleSocket) {
  const testing::ScratchFolder dir;
  const std::string path = dir.path() + "/api.sock";
  {
    const auto first = listen_local(path);
    EXPECT_TRUE(failed_with(listen_local(path), ErrorKind::conflict));
  }
  EXPECT_TRUE(listen_local(path));

  const std::string file = dir.path() + "/notes";
  ASSERT_TRUE(replace_file(file, "kept"));
  EXPECT_FALSE(listen_local(file));
  EXPECT_EQ(read_file(file), "kept");
}

TEST(Process, PassesArgumentsAsTextAndEndsAtItsLimit) {
  EXPECT_EQ(run_program({"echo", "$HOME; true"}, 10s)->output, "$HOME; true\n");
  EXPECT_EQ(run_program({"false"}, 10s)->exit_code, 1);
  EXPECT_TRUE(failed_with(run_program({"sleep", "60"}, 10ms), ErrorKind::timed_out));
  EXPECT_TRUE(failed_with(run_program({"no-such-program"}, 10s), ErrorKind::not_found));
}

}  // namespace
}  // namespace shoal::io
