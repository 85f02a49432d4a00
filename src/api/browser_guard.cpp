#include "api/browser_guard.hpp"

#include "base/address.hpp"
#include "base/text.hpp"

namespace shoal::api {
namespace {

// Any port is accepted, because a tunnel may forward another port to this one. Docker's client sends an empty Host, or
// api.moby.localhost, when it upgrades a connection for BuildKit. No browser sends an empty Host. Clients up to
// 20.10 send "docker" to a socket or pipe, which may be bridged to this port. No public DNS name has that one label.
bool is_local_host_header(std::string_view header) {
  const auto address = HostPort::parse(header);
  if (!address) return false;
  const std::string host = to_lower(address->host);
  for (const std::string_view name :
       {"", "localhost", "localhost.", "api.moby.localhost", "docker", "::1", "0.0.0.0"}) {
    if (host == name) return true;
  }
  return Ipv4::parse(host).value_or(Ipv4{}).is_loopback();
}

// Web pages cannot set any of these headers. Sec-Fetch-Site is checked first, because it stays correct when a dashboard
// proxies a request of its own page. It says "none" for an address that the user typed.
bool is_cross_origin(const io::Headers& headers) {
  const std::string_view site = headers.get("Sec-Fetch-Site");
  if (!site.empty()) return site != "same-origin" && site != "none";
  return headers.has("Origin") || headers.has("Referer");
}

// An HTML form can post JSON as text/plain, and an old browser then sends none of the headers above. Docker's client
// gives that type only to posts without a body, and to the archive of `docker import`.
bool is_plain_text_post(const io::Request& head) {
  const io::Headers& headers = head.headers;
  const bool has_body =
      headers.has("Transfer-Encoding") || parse_integer<std::size_t>(headers.get("Content-Length")) > 0U;
  return head.method == "POST" && has_body &&
         equal_ignoring_case(trim(cut(headers.get("Content-Type"), ';').before), "text/plain") &&
         !cut(head.target, '?').before.ends_with("/images/create");
}

}  // namespace

Result<> check_not_from_web_page(const io::Request& head) {
  if (const std::string_view host = head.headers.get("Host"); !is_local_host_header(host)) {
    return fail(
        ErrorKind::forbidden,
        "without TLS, the API refuses requests for the host \"{}\", since a web page could send them; connect to "
        "localhost or 127.0.0.1, or give --listen TLS",
        host);
  }
  if (is_cross_origin(head.headers)) {
    return fail(ErrorKind::forbidden,
                "without TLS, the API refuses requests from web pages; use Shoal's socket, or give --listen TLS");
  }
  if (is_plain_text_post(head)) {
    return fail(ErrorKind::forbidden,
                "without TLS, the API refuses a text/plain body, since a web page could send it; set Content-Type to "
                "the body's type, such as application/json");
  }
  return {};
}

}  // namespace shoal::api
