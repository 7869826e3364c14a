add_subdirectory(preload)

hcasim_sources(sources cpu diagnoses kernel kernel/cm kernel/driver kernel/mlx4 kernel/mlx5 kernel/process kernel/sysfs kernel/uverbs memory profiler
  time)
add_library(hcasim_host STATIC ${sources})
target_link_libraries(hcasim_host PUBLIC hcasim_model fmt::fmt Threads::Threads PRIVATE PkgConfig::Elfutils)

add_subdirectory(launch)
