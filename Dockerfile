# A whole cluster in one container, or one process of compose.yaml's. docs/installing.md says how to use it.

FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && strip target/release/minidfs

FROM debian:bookworm-slim
# What jobs need. For Java jars: --build-arg PACKAGES="python3 default-jdk-headless"
ARG PACKAGES=python3
# hadolint ignore=DL3008,SC2086
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini $PACKAGES \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home minidfs \
    && install -d -o minidfs -g minidfs -m 700 /data /secret
COPY --from=build /source/target/release/minidfs /usr/local/bin/
COPY packaging/container/minidfs-container /usr/local/bin/

USER 1000
WORKDIR /home/minidfs
ENV MINIDFS_HOME=/data LANG=C.UTF-8
VOLUME /data
# hdfs://, then HTTP, then the blocks of four workers.
EXPOSE 9000 9870-9874
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s CMD ["minidfs-container", "health"]
# tini passes SIGTERM on, and reaps what tasks leave behind.
ENTRYPOINT ["tini", "--", "minidfs-container"]
