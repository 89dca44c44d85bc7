# From the repository's root: docker build -f deploy/Dockerfile -t svcmap .
FROM --platform=$BUILDPLATFORM node:22-slim AS page
WORKDIR /src/internal/server/page/web
COPY internal/server/page/web/package.json internal/server/page/web/package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY internal/server/page/web ./
RUN node build.js

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
COPY --from=page /src/internal/server/page/dist internal/server/page/dist
ARG TARGETOS TARGETARCH
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /out/svcmap ./cmd/svcmap && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/svcmap /usr/local/bin/svcmap
COPY --from=build --chown=65532:65532 /out/data /var/lib/svcmap
USER 65532:65532
# Off loopback, the server starts only with its three tokens, and with a certificate or --behind-tls-proxy.
ENV SVCMAP_LISTEN=:7070 SVCMAP_DATA=/var/lib/svcmap
EXPOSE 7070 7071
ENTRYPOINT ["svcmap"]
CMD ["serve"]
