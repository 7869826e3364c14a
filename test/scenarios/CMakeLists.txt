hcasim_guest(scenario_guest numa ${CMAKE_DL_LIBS})
target_compile_options(scenario_guest PRIVATE -O0)

hcasim_test_program(scenario_tests LIBRARIES hcasim_test_support nlohmann_json::nlohmann_json RUNS scenario_guest)
add_dependencies(scenario_tests all_scenarios)
target_compile_definitions(scenario_tests PRIVATE SCENARIO_DIR="${HCASIM_LIB_DIR}/scenarios")

add_subdirectory(labs)
