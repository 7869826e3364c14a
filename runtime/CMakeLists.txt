find_package(Threads REQUIRED)

add_subdirectory(memory)
add_subdirectory(kernel)
add_subdirectory(cm)

file(GLOB sources CONFIGURE_DEPENDS *.cpp time/*.cpp process/*.cpp launch/*.cpp oversight/*.cpp)
add_library(hcasim_runtime STATIC ${sources})
target_link_libraries(hcasim_runtime PUBLIC hcasim_trace hcasim_cm hcasim_kernel hcasim_memory hcasim_model hcasim_config fmt::fmt
                                            Threads::Threads)
add_dependencies(hcasim_runtime hcasim_preload hcasim_provider)
