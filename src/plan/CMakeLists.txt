shoal_library(plan USES model)
shoal_count_steps(plan)
