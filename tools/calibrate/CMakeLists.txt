pkg_check_modules(Minpack REQUIRED IMPORTED_TARGET cminpack)

hcasim_sources(sources)
add_library(hcasim_calibrate STATIC ${sources})
target_link_libraries(hcasim_calibrate PUBLIC hcasim_common hcasim_config PRIVATE PkgConfig::Minpack)
hcasim_embed(hcasim_calibrate published.csv published_points.inc)
hcasim_embed(hcasim_calibrate published_load.csv published_load_points.inc)
hcasim_embed(hcasim_calibrate published_unfitted.csv published_unfitted_points.inc)
hcasim_embed(hcasim_calibrate published_mlx5.csv published_mlx5_points.inc)
