hcasim_guest(costs_guest PkgConfig::RdmaCm)

hcasim_test_program(calibrate_tests LIBRARIES hcasim_calibrate hcasim_test_support nlohmann_json::nlohmann_json
  RUNS costs_guest load)
target_compile_definitions(calibrate_tests PRIVATE
  FITTED_POINTS="${PROJECT_SOURCE_DIR}/tools/calibrate/published.csv"
  UNFITTED_POINTS="${PROJECT_SOURCE_DIR}/tools/calibrate/published_unfitted.csv"
  MLX5_POINTS="${PROJECT_SOURCE_DIR}/tools/calibrate/published_mlx5.csv")
