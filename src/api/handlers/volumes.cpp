#include "api/handlers/volumes.hpp"

#include "base/codec.hpp"
#include "model/volumes/volume_listing.hpp"

namespace shoal::api {

JsonReply list_volumes(const Query& query) { return encode(volume_listing(query.snapshot)); }

Result<Command> release_volumes(const Request& request) {
  auto command = request.decoded<ReleaseVolumes>();
  if (!command) return propagate(command);
  if (command->service.empty()) return fail(ErrorKind::invalid, "no service is named; give its name in \"Service\"");
  return std::move(*command);
}

}  // namespace shoal::api
