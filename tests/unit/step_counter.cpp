// The linker's --wrap sends calls of three functions of libstdc++ through the ones below.
#include "step_counter.hpp"

namespace shoal {
namespace {
thread_local std::uint64_t steps_so_far = 0;
}

void* real_new(std::size_t size) asm("__real__Znwm");
void* real_step(void* node) asm("__real__ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base");
void* real_const_step(void* node) asm("__real__ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base");
void* counted_new(std::size_t size) asm("__wrap__Znwm");
void* counted_step(void* node) asm("__wrap__ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base");
void* counted_const_step(void* node) asm("__wrap__ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base");

void* counted_new(std::size_t size) {
  ++steps_so_far;
  return real_new(size);
}

void* counted_step(void* node) {
  ++steps_so_far;
  return real_step(node);
}

void* counted_const_step(void* node) {
  ++steps_so_far;
  return real_const_step(node);
}

std::uint64_t count_steps(const std::function<void()>& work) {
  const std::uint64_t before = steps_so_far;
  work();
  return steps_so_far - before;
}

}  // namespace shoal
