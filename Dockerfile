FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built

FROM debian:bookworm-slim
# gcc builds the kernels when the container also serves as a node.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home looplens \
    && install -d -o looplens -g looplens -m 700 /data /data/looplens
COPY --from=build /built/bin/looplens /usr/local/bin/looplens
USER 10001
# The default data folder becomes /data/looplens, where `docker exec … looplens token link` finds the server too.
ENV XDG_DATA_HOME=/data
VOLUME /data
EXPOSE 8421
HEALTHCHECK --interval=30s --timeout=5s CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8421/healthz"]
ENTRYPOINT ["looplens"]
CMD ["serve", "--listen", "0.0.0.0:8421"]
