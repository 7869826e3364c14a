if(TARGET hcasim_kernel)
  hcasim_test_program(kernel_test hcasim_kernel)
endif()
