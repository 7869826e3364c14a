cmake_minimum_required(VERSION 3.22)
project(platform CXX)

find_package(hcasim 0.1 REQUIRED COMPONENTS model)
add_executable(platform platform.cpp)
target_link_libraries(platform PRIVATE hcasim::model)
