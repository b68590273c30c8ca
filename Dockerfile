# docs/server.md says how to run it.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o bin/cistern ./tools/cistern
RUN mkdir /empty

FROM scratch
COPY --from=build --chown=65532:65532 /empty /tmp
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/cistern /cistern
USER 65532:65532
EXPOSE 7070
ENTRYPOINT ["/cistern", "serve", "--listen", ":7070"]
