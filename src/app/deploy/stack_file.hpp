// Makes a stack file for `docker stack deploy` of what `docker compose config` printed. Pure.
//
// Compose has parsed, merged and interpolated the files, and the docker CLI will convert the result to specs. This only
// renames what the two spell differently, moves what Swarm lacks into labels, and refuses the rest.
#pragma once

#include <set>

#include "app/deploy/service_labels.hpp"
#include "model/objects/blob.hpp"

namespace shoal::app {

// A secret or config whose content is in the Compose file, or in a variable. A stack file can only call it external.
struct InlineBlob {
  BlobKind kind = BlobKind::secret;
  BlobSpec spec;
  std::string variable;  // If set, its value is to become the data.
};

struct StackFile {
  Json document;
  std::vector<InlineBlob> inline_blobs;
  std::vector<std::string> built_services;
  std::set<std::string> local_images;   // Those that are built, or that must not be pulled.
  std::set<std::string> pulled_images;  // Those that must be.
};

struct StackNames {
  std::string stack;
  std::string project;  // Compose takes fewer characters in a name than a stack can have.
};

StackNames names_of_stack(std::string stack);

// Fails with one line for each key that cannot be honoured.
[[nodiscard]] Result<StackFile> to_stack_file(Json project, const StackNames& stack_names, bool builds,
                                              const ReadProjectFile& read_file);

std::string to_yaml(const Json& document);

}  // namespace shoal::app
