// All the controllers. plan/planner.cpp puts them in order.
#pragma once

#include <memory>

#include "plan/controllers/controller.hpp"

namespace shoal::plan {

// Creates, restarts, updates and stops the tasks of each service.
std::unique_ptr<Controller> make_orchestrator_controller();
// Erases removed tasks once they have ended, and task templates that no task uses.
std::unique_ptr<Controller> make_task_reaper();
// Ends a CA rotation once every node has a certificate of the new CA.
std::unique_ptr<Controller> make_ca_rotation_controller();
// Ends each move of volumes once its outcome is known.
std::unique_ptr<Controller> make_volume_move_controller();
// Gives new tasks their overlay addresses, once their dependencies are met.
std::unique_ptr<Controller> make_allocator_controller();
// Assigns pending tasks to nodes.
std::unique_ptr<Controller> make_scheduler_controller();
// Tells tasks to start once nothing holds them back.
std::unique_ptr<Controller> make_start_controller();
// Erases address forwards whose time is up.
std::unique_ptr<Controller> make_forward_controller();
// Erases deleted networks and blobs once nothing needs them.
std::unique_ptr<Controller> make_gc_controller();

}  // namespace shoal::plan
