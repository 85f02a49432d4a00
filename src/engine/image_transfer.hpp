// One node's part in copying a local image, which no registry has, between engines.
//
// Each such image has a tag that is made from its ID. The tag keeps `docker image prune` from deleting it, and finds it
// on an engine whose image store gives it another ID.
#pragma once

#include <set>

#include "engine/client.hpp"

namespace shoal::engine {

std::string local_image_tag(std::string_view id);

// Whether the engine has the image. It gets its tag if it lacks that.
Async<Result<bool>> adopt_local_image(Client& client, std::string id);

// The image as an archive, without any name. It may take minutes before the first byte.
Async<Result<>> send_local_image(Client& client, std::string id, io::Stream& to);
Async<Result<>> receive_local_image(Client& client, std::string id, io::Stream& from);

// Removes the tags of all other local images. The engine then deletes those that have no further name.
Async<Result<>> release_local_images(Client& client, std::function<bool(const std::string& id)> is_needed);

}  // namespace shoal::engine
