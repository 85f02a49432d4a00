#include "api/handlers/volumes.hpp"

#include "base/codec.hpp"
#include "model/volumes/volume_listing.hpp"

namespace shoal::api {

ListReply list_volumes(const Query& query) {
  std::vector<ListedVolume> volumes = volume_listing(query.snapshot);
  std::size_t size = 0;
  for (const ListedVolume& volume : volumes) size += volume.name.size() + volume.copies.size() * sizeof(ListedCopy);
  return JsonList{std::move(volumes), write_json<ListedVolume>, size};
}

Result<Command> release_volumes(const Request& request) {
  auto command = request.decoded<ReleaseVolumes>();
  if (!command) return propagate(command);
  if (command->service.empty()) return fail(ErrorKind::invalid, "no service is named; give its name in \"Service\"");
  return std::move(*command);
}

}  // namespace shoal::api
