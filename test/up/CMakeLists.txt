hcasim_test_program(up_tests hcasim_test_support)
add_dependencies(up_tests hcasim guest)
target_compile_definitions(up_tests PRIVATE GUEST="$<TARGET_FILE:guest>")
