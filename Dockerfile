# BASE is any Debian 12 image. The result takes only libraries and root certificates from it.
ARG BASE=docker.io/library/debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/install-packages scripts/
RUN scripts/install-packages build
COPY . .
RUN scripts/build outboxd && deploy/image/assemble build/release/outboxd /image \
    && chown 65532:65532 /image/var/lib/outboxd

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/bin \
    OUTBOXD_DATA_DIR=/var/lib/outboxd \
    OUTBOXD_LISTEN=0.0.0.0:3000 \
    OUTBOXD_ADMIN_LISTEN=0.0.0.0:3001
USER 65532:65532
WORKDIR /var/lib/outboxd
VOLUME /var/lib/outboxd
EXPOSE 3000 3001
HEALTHCHECK --interval=10s --timeout=5s --start-period=1m CMD ["/usr/bin/outboxd", "health"]
# No init is needed: the agent handles its own signals and starts no other process.
ENTRYPOINT ["/usr/bin/outboxd"]
CMD ["serve"]
