#include "io/net/tls.hpp"

#include "io/net/asio_stream.hpp"

#include <openssl/pem.h>

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>

namespace shoal::io {

namespace asio = boost::asio;
namespace ssl = asio::ssl;

struct TlsContext::Shared {
  ssl::context context{ssl::context::tls};
};

namespace {

using TlsSocket = ssl::stream<Socket>;

std::string to_pem(X509* certificate) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> bio{BIO_new(BIO_s_mem()), BIO_free};
  PEM_write_bio_X509(bio.get(), certificate);
  char* data = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

std::vector<std::string> peer_chain(SSL* session) {
  X509* leaf = SSL_get0_peer_certificate(session);
  if (leaf == nullptr) return {};
  std::vector<std::string> chain{to_pem(leaf)};
  // OpenSSL repeats the leaf in this list for a client, but not for a server.
  STACK_OF(X509)* sent = SSL_get_peer_cert_chain(session);
  for (int i = SSL_is_server(session) != 0 ? 0 : 1; i < sk_X509_num(sent); ++i) {
    chain.push_back(to_pem(sk_X509_value(sent, i)));
  }
  return chain;
}

Async<Result<Secured>> handshake(std::shared_ptr<TlsContext::Shared> shared, StreamPtr plain,
                                 TlsSocket::handshake_type side) {
  auto* carrier = dynamic_cast<AsioStream<Socket>*>(plain.get());
  expect(carrier != nullptr, "TLS runs over a plain socket");
  const auto socket = std::make_shared<TlsSocket>(std::move(carrier->transport()), shared->context);
  auto stream = std::make_unique<AsioStream<TlsSocket>>(socket);

  const Future<ErrorCode> finished;
  socket->async_handshake(side, [socket, promise = finished.promise()](ErrorCode error) { promise.set(error); });
  const ErrorCode error = co_await finished;
  if (error) co_return fail_socket(error, "TLS handshake");
  Secured secured{std::move(stream), peer_chain(socket->native_handle())};
  co_return secured;
}

}  // namespace

Result<TlsContext> TlsContext::create(const TlsOptions& options) {
  auto shared = std::make_shared<Shared>();
  ssl::context& context = shared->context;
  SSL_CTX* native = context.native_handle();
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  // A resumed session would not show the peer's chain again.
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(native, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_num_tickets(native, 0);
  if (options.ignore_dates) X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(native), X509_V_FLAG_NO_CHECK_TIME);
  if (!options.server_host.empty()) {
    X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(native);
    const char* host = options.server_host.c_str();
    if (X509_VERIFY_PARAM_set1_ip_asc(checks, host) != 1 && X509_VERIFY_PARAM_set1_host(checks, host, 0) != 1)
      return fail(ErrorKind::invalid, "\"{}\" is no host name or address", options.server_host);
  }

  ErrorCode error;
  if (!options.certificates.empty()) {
    context.use_certificate_chain(asio::buffer(options.certificates), error);
    if (error) return fail(ErrorKind::invalid, "the TLS certificate is not valid PEM: {}", error.message());
    context.use_private_key(asio::buffer(options.key), ssl::context::pem, error);
    if (error) return fail(ErrorKind::invalid, "the TLS key is not its certificate's, in PEM: {}", error.message());
  }
  if (!options.trusted.empty()) {
    context.add_certificate_authority(asio::buffer(options.trusted), error);
    if (error) return fail(ErrorKind::invalid, "the CA certificate is not valid PEM: {}", error.message());
    context.set_verify_mode(ssl::verify_peer | (options.requires_certificate ? ssl::verify_fail_if_no_peer_cert : 0));
  } else if (options.requires_certificate) {
    SSL_CTX_set_verify(native, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                       [](int /*is_trusted*/, X509_STORE_CTX* /*chain*/) { return 1; });
  }
  return TlsContext{std::move(shared)};
}

Async<Result<Secured>> TlsContext::accept(StreamPtr plain) const {
  return handshake(shared_, std::move(plain), TlsSocket::server);
}

Async<Result<Secured>> TlsContext::connect(StreamPtr plain) const {
  return handshake(shared_, std::move(plain), TlsSocket::client);
}

}  // namespace shoal::io
