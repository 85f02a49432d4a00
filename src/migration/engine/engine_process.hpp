// Reloads, stops and starts this host's dockerd.
#pragma once

#include "engine/client.hpp"
#include "io/async/worker.hpp"
#include "model/swarm_import.hpp"

namespace shoal::migration {

struct EngineSetup {
  std::string root;  // Its data root.
  std::string config_file;
  EngineCommands commands;

  static Fields<EngineSetup> fields();
};

// For the engine that is running. Fails if it could not be restarted with its containers left running. It blocks.
[[nodiscard]] Result<EngineSetup> find_engine_setup(std::string root, EngineCommands commands);

class EngineProcess {
 public:
  EngineProcess(engine::Client& client, io::Worker& worker, EngineSetup setup)
      : client_(client), worker_(worker), setup_(std::move(setup)) {}

  static bool is_running();

  // Changes the setting of the running engine, until its next start. Its configuration file ends as it was.
  Async<Result<>> set_live_restore(bool is_on);
  // The engine then stays stopped until `start`, even if a client would have systemd activate it.
  Async<Result<>> stop();
  // Returns once the engine answers. It may be running already.
  Async<Result<>> start();

 private:
  Async<Result<>> until_live_restore_is(bool is_on);

  engine::Client& client_;
  io::Worker& worker_;
  EngineSetup setup_;
};

}  // namespace shoal::migration
