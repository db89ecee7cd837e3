FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/gasto-dev/gasto/internal/interfaces/cli.version=$VERSION" -o /gasto ./cmd/gasto \
 && mkdir /data

# This base has the root certificates, the time zones, and a user that is not root.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /gasto /usr/local/bin/gasto
COPY --from=build --chown=nonroot:nonroot /data /data
COPY LICENSE NOTICE /usr/share/doc/gasto/
ENV GASTO_HOME=/data
VOLUME /data
EXPOSE 4318
ENTRYPOINT ["gasto"]
CMD ["serve", "--listen", ":4318", "--no-logs"]
