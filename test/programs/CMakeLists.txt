hcasim_test_program(program_tests hcasim_test_support)
add_dependencies(program_tests hcasim guest guest_asan guest_static)
target_compile_definitions(program_tests PRIVATE
  GUEST="$<TARGET_FILE:guest>"
  GUEST_ASAN="$<TARGET_FILE:guest_asan>"
  GUEST_STATIC="$<TARGET_FILE:guest_static>")
