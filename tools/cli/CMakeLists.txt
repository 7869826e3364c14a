# The library leaves hcasim_launch to whoever links it, so its tests can look at a plan instead of running it.
hcasim_sources(sources)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(hcasim_cli STATIC ${sources})
target_compile_definitions(hcasim_cli PRIVATE HCASIM_VERSION="${PROJECT_VERSION}")
target_link_libraries(hcasim_cli
  PUBLIC hcasim_config
  PRIVATE hcasim_calibrate hcasim_common hcasim_host hcasim_sweep hcasim_trace Boost::program_options)

add_executable(hcasim main.cpp)
target_link_libraries(hcasim PRIVATE hcasim_cli hcasim_launch)
set_target_properties(hcasim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HCASIM_BIN_DIR})
