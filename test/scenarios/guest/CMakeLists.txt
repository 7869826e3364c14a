hcasim_sources(sources)
add_executable(scenario_guest ${sources} header_in_c.c)
target_link_libraries(scenario_guest PRIVATE hcasim_guest_kit numa ${CMAKE_DL_LIBS})
target_compile_options(scenario_guest PRIVATE -O0)
