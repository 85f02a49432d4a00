// Connects `shoal import` to the rest of the daemon. Only a Linux node can be imported.
#pragma once

#include "app/node/node_controller.hpp"
#include "engine/socket_redirect.hpp"

namespace shoal::app {

struct SwarmImportParts {
  NodeController& controller;
  api::LocalNode& local_node;
  engine::Client& engine;
  network::DataPlane& data_plane;
  agent::Agent& agent;
  engine::SocketRedirect redirect;
  network::Dirs dirs;
};

class SwarmImport : public api::SwarmImport {
 public:
  // Goes on with whatever an earlier daemon had begun. The controller must have resumed.
  virtual void resume() = 0;
};

std::unique_ptr<SwarmImport> make_swarm_import(const SwarmImportParts& parts);

inline std::string import_dir_of(const std::string& data_dir) { return data_dir + "/import"; }

// For `shoal reset`. Swarm's own directory stays, wherever it is.
[[nodiscard]] Result<> erase_import(const std::string& data_dir);

}  // namespace shoal::app
