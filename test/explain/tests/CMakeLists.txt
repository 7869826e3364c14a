hcasim_test_program(explain_tests hcasim_test_support hcasim_launch hcasim_trace)
add_dependencies(explain_tests hcasim explain_guest)
target_compile_definitions(explain_tests PRIVATE
  GUEST="$<TARGET_FILE:explain_guest>"
  INSPECTOR="${CMAKE_CURRENT_SOURCE_DIR}/inspector.html")
