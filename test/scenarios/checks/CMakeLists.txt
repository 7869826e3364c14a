find_package(nlohmann_json REQUIRED)

hcasim_test_program(scenario_tests hcasim_test_support nlohmann_json::nlohmann_json)
add_dependencies(scenario_tests hcasim all_scenarios scenario_guest)
target_compile_definitions(scenario_tests PRIVATE
  SCENARIO_GUEST="$<TARGET_FILE:scenario_guest>"
  SCENARIO_DIR="${HCASIM_LIB_DIR}/scenarios")
