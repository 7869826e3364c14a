hcasim_test_program(released_tests LIBRARIES hcasim_config hcasim_test_support nlohmann_json::nlohmann_json)
target_compile_definitions(released_tests PRIVATE RELEASED="${CMAKE_CURRENT_SOURCE_DIR}/0.1.0/")
