# hcasim, with what the labs need. docs/labs.md says how to build and use the image.
FROM debian:bookworm
COPY . /usr/src/hcasim
RUN cd /usr/src/hcasim && scripts/deb && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends ./build/hcasim_*.deb ibverbs-providers ibverbs-utils perftest librdmacm-dev tshark nano && cd / && rm -r /usr/src/hcasim
RUN useradd --create-home student && install --directory --owner student /home/student/work
USER student
WORKDIR /home/student/work
RUN hcasim lab init /tmp/labs --teacher && cd /tmp/labs && hcasim lab check 1 1-first-send/solution.cpp && cd / && rm -r /tmp/labs
CMD ["bash"]
