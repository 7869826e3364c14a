if(TARGET hcasim_host)
  hcasim_test_program(provider_test hcasim_host hcasim_test_support PkgConfig::Verbs ${CMAKE_DL_LIBS})
  add_dependencies(provider_test hcasim_provider)
  target_compile_definitions(provider_test PRIVATE HCASIM_PROVIDER="${HCASIM_LIB_DIR}/libhcasim")
  # The providers must find the test's stand-ins for system calls.
  set_target_properties(provider_test PROPERTIES ENABLE_EXPORTS ON)
endif()
