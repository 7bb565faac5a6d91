# Build from the repository's root:
#   docker build -f deploy/Dockerfile -t plangate .
# The static binary alone, for CI jobs:
#   docker build -f deploy/Dockerfile --target binary --output dist .
FROM rust:1.95-alpine AS build
RUN apk add --no-cache build-base ca-certificates
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built && mkdir /data

FROM scratch AS binary
COPY --from=build /built/bin/plangate /plangate

FROM binary
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
WORKDIR /data
VOLUME /data
ENV PLANGATE_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["/plangate"]
CMD ["serve"]
