# The workloads of scripts/bench that no packaged program has.
hcasim_guest(speed_guest)
