if(TARGET hcasim_host)
  hcasim_test_program(kernel_test hcasim_host)
endif()
