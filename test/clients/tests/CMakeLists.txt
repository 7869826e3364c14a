hcasim_test_program(client_tests hcasim_test_support hcasim_host)
add_dependencies(client_tests hcasim cm_guest mpi_guest)
target_compile_definitions(client_tests PRIVATE
  CM_GUEST="$<TARGET_FILE:cm_guest>"
  MPI_GUEST="$<TARGET_FILE:mpi_guest>")
set_target_properties(client_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
