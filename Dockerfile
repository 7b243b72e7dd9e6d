# brine for CI jobs: `docker build -t brine .`
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY scripts/add-targets scripts/install-packages scripts/
RUN scripts/add-targets
COPY . .
RUN cargo install --locked --path . --root /built

FROM debian:bookworm-slim
# For ~/.ssh/config, states from git, encrypted pillar, and the tree's own Python.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git gnupg openssh-client python3 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /built/bin/brine /usr/local/bin/
RUN for name in salt-ssh salt-call salt-run salt-cp; do ln -s brine "/usr/local/bin/$name"; done
WORKDIR /tree
# There is no ENTRYPOINT, since CI systems start a shell.
CMD ["brine", "--help"]
