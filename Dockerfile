FROM rust:1.95.0-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path services/cli --root /built

FROM debian:12.11-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 factwarden \
    && install -d -o factwarden /data /models
COPY --from=build /built/bin/factwarden /usr/local/bin/
USER factwarden
ENV FACTWARDEN_DATA=/data FACTWARDEN_MODEL__CACHE=/models FACTWARDEN_SERVER__LISTEN=0.0.0.0:8750
VOLUME ["/data", "/models"]
EXPOSE 8750
# The first start downloads the models.
HEALTHCHECK --interval=15s --start-period=15m CMD ["curl", "-fsS", "http://127.0.0.1:8750/readyz"]
ENTRYPOINT ["factwarden"]
CMD ["serve"]
