hcasim_test_program(provider_tests LIBRARIES hcasim_host hcasim_qp_kit hcasim_test_support ${CMAKE_DL_LIBS})
target_compile_definitions(provider_tests PRIVATE HCASIM_PROVIDER="${HCASIM_LIB_DIR}/libhcasim")
# The providers must find the test's stand-ins for system calls.
set_target_properties(provider_tests PROPERTIES ENABLE_EXPORTS ON)
