hcasim_test_program(fault_tests hcasim_test_support)
add_dependencies(fault_tests hcasim hardy)
target_compile_definitions(fault_tests PRIVATE HARDY="$<TARGET_FILE:hardy>" SOURCE_DIR="${PROJECT_SOURCE_DIR}")
