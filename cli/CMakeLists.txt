find_package(Boost REQUIRED CONFIG COMPONENTS program_options)

# The library leaves the runtime to whoever links it, so its tests can look at a plan instead of running it.
hcasim_sources(sources)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.cpp$")
add_library(hcasim_cli STATIC ${sources})
target_compile_definitions(hcasim_cli PRIVATE HCASIM_VERSION="${PROJECT_VERSION}")
target_link_libraries(hcasim_cli PUBLIC hcasim_config PRIVATE hcasim_accuracy hcasim_kernel hcasim_sweep hcasim_trace Boost::program_options)

if(TARGET hcasim_runtime)
  add_executable(hcasim main.cpp)
  target_link_libraries(hcasim PRIVATE hcasim_cli hcasim_runtime)
  set_target_properties(hcasim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HCASIM_BIN_DIR})
  foreach(library hcasim_preload hcasim_provider)
    if(TARGET ${library})
      add_dependencies(hcasim ${library})
    endif()
  endforeach()
endif()
