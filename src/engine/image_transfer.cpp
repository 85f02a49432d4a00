#include "engine/image_transfer.hpp"

#include "base/text.hpp"
#include "io/async/job.hpp"
#include "io/http/json_lines.hpp"
#include "io/http/url.hpp"
#include "io/net/copy.hpp"

namespace shoal::engine {
namespace {

constexpr std::string_view local_repository = "shoal.local/image";
constexpr std::string_view id_prefix = "sha256:";
// An engine unpacks all layers before it sends the first byte, and again after it has received the last.
constexpr Duration transfer_idle_timeout = 15min;

Async<Result<Json>> tag_as_local(Client& client, std::string_view reference, std::string_view id) {
  return client.call("POST", fmt::format("/images/{}/tag?repo={}&tag={}", io::escape(reference),
                                         io::escape(local_repository), io::escape(id.substr(id_prefix.size()))));
}

Async<Result<>> upload_archive(io::Stream& from, io::HttpConnection& to) {
  io::Request request{.method = "POST", .target = "/images/load?quiet=1"};
  request.headers.set("Host", "localhost");
  request.headers.set("Content-Type", "application/x-tar");
  io::set_chunked(request.headers);
  auto sent = co_await to.begin(request);
  while (sent) {
    auto part = co_await io::with_timeout(transfer_idle_timeout, "the next part of the image", from.read());
    if (!part) co_return fail(ErrorKind::unavailable, "{}", part.error().message);
    if (part->empty()) break;
    sent = co_await to.write_part(std::move(*part));
  }
  if (sent) sent = co_await to.end();
  co_return sent;
}

// The ID that this engine has given the image.
Async<Result<std::string>> read_loaded_id(std::unique_ptr<io::HttpConnection> connection) {
  constexpr std::string_view announcement = "Loaded image ID: ";
  const auto head = co_await connection->read_response("POST");
  if (!head) co_return propagate(head);
  io::JsonLines lines{std::move(connection)};
  while (true) {
    const auto line = co_await lines.next();
    if (!line) co_return propagate(line);
    if (!*line) co_return fail(ErrorKind::internal, "the engine found no image in what the manager sent");
    const std::string& error = (head->status >= 400 ? **line : (**line)["errorDetail"])["message"].string();
    if (!error.empty()) co_return fail(ErrorKind::internal, "{}", error);
    const std::string_view text = trim((**line)["stream"].string());
    if (text.starts_with(announcement)) co_return std::string{text.substr(announcement.size())};
  }
}

Async<Result<Json>> inspect_local_image(Client& client, std::string_view id) {
  return client.call("GET", fmt::format("/images/{}/json", io::escape(local_image_tag(id))));
}

}  // namespace

std::string local_image_tag(std::string_view id) {
  return fmt::format("{}:{}", local_repository, id.substr(id_prefix.size()));
}

Async<Result<bool>> adopt_local_image(Client& client, std::string id) {
  auto found = co_await inspect_local_image(client, id);
  if (failed_with(found, ErrorKind::not_found)) found = co_await tag_as_local(client, id, id);
  if (!found && found.error().kind != ErrorKind::not_found) co_return propagate(found);
  co_return found.has_value();
}

// An image that is saved by its ID has no names in its archive, so it cannot take a name from another on loading.
Async<Result<>> send_local_image(Client& client, std::string id, io::Stream& to) {
  const auto image = co_await inspect_local_image(client, id);
  if (!image) co_return propagate(image);
  io::Request request{.method = "GET", .target = fmt::format("/images/{}/get", io::escape((*image)["Id"].string()))};
  const auto archive = co_await client.open_checked(std::move(request));
  if (!archive) co_return propagate(archive);
  auto sent = co_await io::copy_until_end(*archive->connection, to);
  co_return sent;
}

Async<Result<>> receive_local_image(Client& client, std::string id, io::Stream& from) {
  auto stream = co_await client.connect();
  if (!stream) co_return propagate(stream);
  auto connection = std::make_unique<io::HttpConnection>(std::move(*stream));
  const auto uploaded = co_await upload_archive(from, *connection);
  if (!uploaded) co_return uploaded;
  auto loading = io::with_timeout(transfer_idle_timeout, "loading the image", read_loaded_id(std::move(connection)));
  const auto loaded = co_await loading;
  if (!loaded) co_return propagate(loaded);
  const auto tagged = co_await tag_as_local(client, *loaded, id);
  if (!tagged) co_return propagate(tagged);
  co_return {};
}

Async<Result<>> release_local_images(Client& client, std::function<bool(const std::string& id)> is_needed) {
  const std::string filters = fmt::format(R"({{"reference":["{}"]}})", local_repository);
  const auto images = co_await client.call("GET", "/images/json?filters=" + io::escape(filters));
  if (!images) co_return propagate(images);
  Result<> outcome;
  for (const Json& image : images->items()) {
    for (const Json& tag : image["RepoTags"].items()) {
      const auto [repository, digits] = cut(tag.string(), ':');
      if (repository != local_repository || is_needed(fmt::format("{}{}", id_prefix, digits.value_or("")))) continue;
      const auto removed = co_await client.call("DELETE", "/images/" + io::escape(tag.string()));
      if (!removed) outcome = propagate(removed);
    }
  }
  co_return outcome;
}

}  // namespace shoal::engine
