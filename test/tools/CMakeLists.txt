add_subdirectory(calibrate)
add_subdirectory(cli)
add_subdirectory(sweep)
add_subdirectory(trace)
