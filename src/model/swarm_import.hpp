// What `shoal import` asks of the daemon, and what it is told.
#pragma once

#include "model/finding.hpp"

namespace shoal {

enum class ImportAction { enrol, check, go, preview_undo, undo, forget };
constexpr auto names(ImportAction /*action*/) {
  return std::array{"enrol", "check", "go", "preview-undo", "undo", "forget"};
}

// Shell commands. Both are empty where systemd runs the engine.
struct EngineCommands {
  std::string stop;
  std::string start;

  static Fields<EngineCommands> fields();
};

struct ImportRequest {
  ImportAction action = ImportAction::check;
  EngineCommands engine;   // For `enrol`.
  std::string unlock_key;  // For an undo: the one that Swarm had, if that is no longer the cluster's.

  static Fields<ImportRequest> fields();
};

struct ImportReport {
  std::string summary;
  Findings restarts;
  Findings warnings;
  Findings obstacles;
  std::vector<std::string> losses;  // What an undo discards.

  static Fields<ImportReport> fields();
};

// How far the latest move or undo has come since the daemon started.
struct ImportProgress {
  bool is_running = false;
  std::vector<std::string> lines;
  std::string problem;  // While it runs, why the current step is being tried again. Afterwards, why it failed.

  static Fields<ImportProgress> fields();
};

}  // namespace shoal
