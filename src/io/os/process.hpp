// This process and the programs that it starts. Arguments reach a program as they are, through no shell.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/time.hpp"

namespace shoal::io {

struct Finished {
  int exit_code = 0;
  std::string output;  // Standard output and standard error together.
};

// Blocks until the program ends, and kills it at the limit. One that is not on the PATH fails as `not_found`.
// `input` waits in a pipe as its standard input, and is for Linux only.
[[nodiscard]] Result<Finished> run_program(const std::vector<std::string>& arguments, Duration timeout,
                                           std::string_view input = {});
// The same, but fails with the program's output unless it exits with 0.
[[nodiscard]] Result<std::string> output_of(const std::vector<std::string>& arguments, Duration timeout,
                                            std::string_view input = {});

// Starts a program that outlives this process, in a session of its own. It keeps only our standard error.
[[nodiscard]] Result<> start_detached(const std::vector<std::string>& arguments);

// Looks along the PATH.
std::optional<std::string> find_program(std::string_view name);
inline bool is_installed(std::string_view program) { return find_program(program).has_value(); }
std::string own_program();
// As UTF-8, and without the program's name.
std::vector<std::string> own_arguments(int argc, char** argv);
// Of every process on this host, the lowest first. Linux only.
std::vector<int> list_process_ids();
// On Windows, an administrator.
bool is_root();

// Lifts the limit on open files as far as allowed, and stops a closed pipe from killing the process.
void prepare_for_serving();

}  // namespace shoal::io
